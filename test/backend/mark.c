// Leaves a file behind if its function runs at all, in a guest or outside one. An argument leaves out virtine_try.
#include <fcntl.h>
#include <stdio.h>
#include <virtine.h>

static const struct virtine_config writer = {.allow = VIRTINE_ALLOW("write:.")};

virtine_config(writer) static int leave_mark(void) { return creat("mark", 0600) < 0; }

int main(int argc, char** argv) {
  if (argc > 1 && argv[1][0] != 0) return leave_mark();
  const enum virtine_status status = virtine_try(leave_mark());
  if (status == VIRTINE_UNAVAILABLE) printf("unavailable: %s\n", virtine_error_message());
  return status != VIRTINE_OK;
}

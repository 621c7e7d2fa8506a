#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "functions.h"

const struct virtine_config strict_config = {.cpu_ms = 300, .memory_bytes = 8 << 20, .stack_bytes = 64 << 10};

__attribute__((noinline)) static int use_large_frame(volatile int index) {
  volatile char frame[64 << 20];
  frame[index] = 1;
  return frame[index];
}

__attribute__((no_sanitize("undefined"))) int misbehave(enum mishap mishap) {
  int* volatile nowhere = NULL;
  char* volatile block = NULL;
  switch (mishap) {
    case null_access:
      return *nowhere;
    case endless_loop:
      while (!nowhere) continue;
      break;
    case calls_exit:
      exit(3);
    case opens_file:
      return open("secret", O_RDONLY);
    case large_frame:
      return use_large_frame(mishap);
    case exhausts_heap:
      block = malloc(64 << 20);
      *block = 1;
      free(block);
      break;
    case prints:
      return printf("no newline");
    case no_mishap:
      break;
  }
  return 42;
}

int divide(int dividend, int divisor) { return dividend / divisor; }

int try_inside_guest(void) {
  int value = 0;
  return virtine_try(value = fib(10)) == VIRTINE_OK ? value : -1;
}

long write_to(int descriptor, const char* text) { return write(descriptor, text, strlen(text)); }

long size_of_file(const char* path) {
  struct stat status;
  return stat(path, &status) == 0 ? status.st_size : -1;
}

struct attempt try_in_c(enum mishap inner, enum mishap outer) {
  int first = -1;
  int second = -1;
  int third = -1;
  enum virtine_status inner_status = VIRTINE_BUSY;
  const enum virtine_status outer_status =
      virtine_try(first = fib(10), inner_status = virtine_try(second = misbehave(inner)), third = misbehave(outer));
  return (struct attempt){outer_status, inner_status, first, second, third};
}

enum virtine_status try_callback_in_c(void (*callback)(void)) { return virtine_try(callback()); }

enum virtine_status status_in_constructor;

__attribute__((constructor)) static void call_before_main(void) {
  status_in_constructor = virtine_try(misbehave(calls_exit));
}

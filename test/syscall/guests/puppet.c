// Makes whatever syscall the host asks for.
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <mayfly/guest.h>

static long make(long number, long a, long b, long c, long d, long e, long f) {
  const long result = syscall(number, a, b, c, d, e, f);
  return result == -1 ? -errno : result;
}
MAYFLY_EXPORT(long, make, long, long, long, long, long, long, long);

// Makes a syscall until it fails, or `most` times. Gives how many times it succeeded.
static long repeat(long most, long number, long a, long b, long c) {
  long done = 0;
  while (done < most && make(number, a, b, c, 0, 0, 0) >= 0) ++done;
  return done;
}
MAYFLY_EXPORT(long, repeat, long, long, long, long, long);

// Gives the address of a copy that lasts, with a NUL after it.
static long keep(struct mayfly_bytes bytes) { return (long)memcpy(calloc(bytes.size + 1, 1), bytes.data, bytes.size); }
MAYFLY_EXPORT(long, keep, struct mayfly_bytes);

static struct mayfly_bytes peek(long address, long size) {
  return (struct mayfly_bytes){(const uint8_t*)address, size};
}
MAYFLY_EXPORT(struct mayfly_bytes, peek, long, long);

static void print(const char* text) { printf("%s", text); }
MAYFLY_EXPORT(void, print, const char*);

static const char* read_some(int descriptor, long size) {
  static char text[64];
  return read(descriptor, text, size) < 0 ? strerror(errno) : text;
}
MAYFLY_EXPORT(const char*, read_some, int, long);

int main(void) { mayfly_serve(); }

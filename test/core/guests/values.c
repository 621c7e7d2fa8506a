// Takes and gives every kind of value, and leans on glibc.
#include <ctype.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <mayfly/guest.h>

static int add(int a, int b) { return a + b; }
MAYFLY_EXPORT(int, add, int, int);

static void nothing(void) {}
MAYFLY_EXPORT(void, nothing);

static double mix(bool a, int8_t b, uint8_t c, int16_t d, uint16_t e, uint32_t f, int64_t g, uint64_t h, float i,
                  double j) {
  return (double)a + b + c + d + e + f + (double)g + (double)h + i + j;
}
MAYFLY_EXPORT(double, mix, bool, int8_t, uint8_t, int16_t, uint16_t, uint32_t, int64_t, uint64_t, float, double);

static int8_t narrow(int64_t wide) { return (int8_t)wide; }
MAYFLY_EXPORT(int8_t, narrow, int64_t);

static float root(float square) { return powf(square, 0.5F); }
MAYFLY_EXPORT(float, root, float);

static const char* describe(const char* name, double angle) {
  enum { size = 100 };
  char* text = malloc(size);
  (void)snprintf(text, size, "%s: %.3f", name ? name : "nobody", sin(angle));
  return text;
}
MAYFLY_EXPORT(const char*, describe, const char*, double);

static struct mayfly_bytes echo(struct mayfly_bytes bytes) { return bytes; }
MAYFLY_EXPORT(struct mayfly_bytes, echo, struct mayfly_bytes);

static void shout(struct mayfly_buffer text, bool then_crash) {
  for (size_t i = 0; i < text.size; ++i) text.data[i] = (uint8_t)toupper(text.data[i]);
  if (then_crash) abort();
}
MAYFLY_EXPORT(void, shout, struct mayfly_buffer, bool);

static void copy(struct mayfly_bytes from, struct mayfly_buffer to) { memcpy(to.data, from.data, from.size); }
MAYFLY_EXPORT(void, copy, struct mayfly_bytes, struct mayfly_buffer);

static struct mayfly_bytes wild_bytes(uint64_t address, uint64_t size) {
  return (struct mayfly_bytes){(const uint8_t*)address, size};
}
MAYFLY_EXPORT(struct mayfly_bytes, wild_bytes, uint64_t, uint64_t);

static const char* wild_string(uint64_t address) { return (const char*)address; }
MAYFLY_EXPORT(const char*, wild_string, uint64_t);

static int counted;
static _Thread_local int counted_in_tls = 100;
static int count(void) { return ++counted + ++counted_in_tls - 101; }
MAYFLY_EXPORT(int, count);

static int64_t now(int clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.tv_sec * 1000000000 + time.tv_nsec;
}
MAYFLY_EXPORT(int64_t, now, int);

static bool clock_never_goes_back(int64_t nanoseconds) {
  const int64_t start = now(CLOCK_MONOTONIC);
  for (int64_t last = start, next; last - start < nanoseconds; last = next) {
    next = now(CLOCK_MONOTONIC);
    if (next < last) return false;
  }
  return true;
}
MAYFLY_EXPORT(bool, clock_never_goes_back, int64_t);

static int64_t started_at;
static int64_t start_time(void) { return started_at; }
MAYFLY_EXPORT(int64_t, start_time);

static const char* first_argument;
static const char* argument(void) { return first_argument; }
MAYFLY_EXPORT(const char*, argument);

static const char* variable(const char* name) { return getenv(name) ? getenv(name) : "unset"; }
MAYFLY_EXPORT(const char*, variable, const char*);

static void greet(const char* name) { printf("hello, %s", name); }
MAYFLY_EXPORT(void, greet, const char*);

int main(int argc, char** argv) {
  if (argc > 1 && strcmp(argv[1], "exit") == 0) return 7;
  first_argument = argv[argc - 1];
  started_at = now(CLOCK_MONOTONIC);
  mayfly_serve();
}

#include <string.h>

#include "functions.h"

struct padded padded_global;

int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

double sum_of_scalars(char a, short b, unsigned c, long d, float e, double f, bool g, long double h, int i) {
  return (double)(h + a + b + c + d + e + f + g + i);
}

struct point turned(struct point point) { return (struct point){-point.y, point.x}; }

struct padded doubled(struct padded value) {
  value.number *= 2;
  value.high *= 2;
  value.pairs[2].large *= 2;
  value.wide *= 2;
  return value;
}

void bytes_of(struct padded value, const struct padded* pointed, unsigned char* bytes) {
  memcpy(bytes, &value, sizeof value);
  memcpy(bytes + sizeof value, pointed, sizeof value);
  memcpy(bytes + 2 * sizeof value, &padded_global, sizeof value);
}

virtine static int negated(int n) { return -n; }

int call_static_through_pointer(int n) {
  int (*volatile function)(int) = negated;
  return function(n);
}

void spoil_bools(bool* flags) { memset(flags, 0xff, 2); }

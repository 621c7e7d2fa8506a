#include <stdlib.h>
#include <string.h>

#include "functions.h"

int twice_fib(int n) { return fib(n) + fib(n); }

int read_and_spoil_globals(void) {
  const int sum = shared_number + hidden_number();
  shared_number = -1;
  set_hidden_number(-1);
  return sum;
}

int name_length(int index) { return (int)strlen(name_of(index)); }
int guest_constructor_runs(void) { return constructor_runs(); }

int first_of_table(int* number) {
  ++*number;
  return shared_table[0];
}

const struct virtine_config stack_config = {.memory_bytes = 16 << 20, .keep_state = true};
int stack_base;
static int pushed;

int push(int value) {
  if (value < 0) abort();
  return pushed += value;
}

int total(void) { return stack_base + pushed; }

long megabyte(char** bytes) {
  *bytes = calloc(1 << 20, 1);
  return *bytes ? 1 << 20 : -1;
}

int seed;
virtine_private static long* prepared;

static void prepare(void) {
  prepared = malloc(sizeof *prepared);
  *prepared = seed * 100L;
}

const struct virtine_config prepared_config = {.init = prepare};

long prepared_value(void) { return (*prepared)++ + seed; }

// Build this with `mayfly-cc -g fib.c`. Each call to an annotated function runs in a guest of its own.
#include <stdio.h>
#include <virtine.h>

virtine int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }

virtine int crash(void) { return *(volatile int*)0; }

static const struct virtine_config impatient = {.timeout_ms = 100};

virtine_config(impatient) void spin(void) {
  for (;;) continue;
}

int main(void) {
  printf("fib(20) = %d\n", fib(20));
  if (virtine_try(crash()) == VIRTINE_FAULT) printf("\nA crash is contained:\n%s\n", virtine_error_message());
  if (virtine_try(spin()) == VIRTINE_TIMEOUT) printf("\nSo is an endless loop:\n%s\n", virtine_error_message());
  printf("\nThe next call works: fib(30) = %d\n", fib(30));
}

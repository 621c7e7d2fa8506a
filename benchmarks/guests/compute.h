// Work for the processor alone, compiled for the guest and for the host.
#pragma once

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): this is a C header

__attribute__((noinline, aligned(64))) static uint64_t compute(int steps) {
  uint64_t state = 1;
  __asm__ volatile("" : "+r"(state));  // so that no call is optimised away
  for (int i = 0; i < steps; ++i) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
  }
  return state;
}

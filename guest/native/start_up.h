#pragma once

#include <mayfly/abi.h>

// mayfly-ld writes this one. It constructs the guest's own C++ globals, then runs the config's `.init`.
void mayfly_guest_start_up(void);

static inline void start_up_and_serve(void (*after_each_call)(void)) {
  mayfly_guest_start_up();
  if (after_each_call) after_each_call();  // or every clone would print what start-up left in a buffer
  ((void (*)(void (*)(void)))MAYFLY_GATE_SERVE)(after_each_call);
}

// What the host asks of the Wasm engine. They ship together, so this may change between releases.
#ifndef MAYFLY_ENGINE_H
#define MAYFLY_ENGINE_H

#include "wasm.h"

// Pages that an earlier call wrote, and where their first contents are: zero for zeros.
struct mayfly_engine_reset {
  uint64_t to, from, size;
};

// The frame of the engine's one export, `run`.
struct mayfly_engine_call {
  uint64_t key;  // the tenant's, or zero if the guest has none
  uint64_t resets, reset_count;
  uint64_t entry, instance, memory_base, stack_top;
  uint64_t values, value_count;
  uint64_t suspension;  // if not zero, the call goes on from this hypercall, and `entry` is unused
};

// What lies at the stack pointer while a tenant is in a hypercall: all of its registers that matter.
struct mayfly_engine_suspension {
  uint64_t gs_base, r15, r14, r13, r12, rbx, rbp, rip;
};

#endif

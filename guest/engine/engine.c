// The Wasm engine: resets a tenant, and runs one of its functions on its own stack, behind its own key.
//
// It keeps nothing from one call to the next. So the host ends a call that traps or overruns by simply starting the
// next, and the tenant's neighbours notice nothing.
#include "engine.h"

#include <mayfly/guest.h>

#include "routines.h"

// The engine's own pages have key 0. Each other key has a bit that forbids access.
static void allow_key(const struct mayfly_engine_call* call, uint64_t key) {
  const uint32_t only_key_0 = 0x55555554;
  if (call->key != 0) __asm__ volatile("wrpkru" ::"a"(only_key_0 & ~(1U << 2 * key)), "c"(0), "d"(0) : "memory");
}

static void reset(const struct mayfly_engine_reset* runs, uint64_t count) {
  for (const struct mayfly_engine_reset* run = runs; run < runs + count; ++run) {
    if (run->from == 0) {
      memset((void*)run->to, 0, run->size);
    } else {
      memmove((void*)run->to, (const void*)run->from, run->size);
    }
  }
}

static void copy_slots(struct mayfly_wasm_slot* to, const struct mayfly_wasm_slot* from, uint64_t count) {
  for (uint64_t i = 0; i < count; ++i) to[i] = from[i];
}

// The context and the values lie at the top of the tenant's stack, so that a clone of the tenant has them too.
static void run(void* frame) {
  const struct mayfly_engine_call* call = frame;
  char* context = (char*)call->stack_top - MAYFLY_WASM_CONTEXT_SIZE;
  struct mayfly_wasm_slot* values = (struct mayfly_wasm_slot*)context - call->value_count;

  allow_key(call, call->key);
  reset((const struct mayfly_engine_reset*)call->resets, call->reset_count);
  __asm__ volatile("wrfsbase %0; wrgsbase %1" ::"r"(context), "r"(call->memory_base));
  if (call->suspension != 0) {
    resume_on_stack(call->suspension);
  } else {
    copy_slots(values, (const void*)call->values, call->value_count);
    call_on_stack(call->instance, values, call->entry, values);
  }
  copy_slots((void*)call->values, values, call->value_count);
  allow_key(call, 0);
}

__attribute__((used, section(MAYFLY_EXPORTS_SECTION))) static const struct mayfly_record run_record = {
    MAYFLY_ABI_VERSION, {MAYFLY_TYPE_OPAQUE}, run, "run"};

void start(void) { mayfly_serve(); }

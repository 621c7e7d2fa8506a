// The page through which calls and hypercalls pass.
//
// The host fills in `call` and starts the guest at the gate. Whatever the guest then wants, even to say that it is
// done, is a hypercall: the gate fills in `hypercall` with the next serial number and rings the doorbell, again and
// again, until `reply` bears that number. So the host may leave a hypercall pending for as long as it likes.
//
// The guest can write all of this page, at any time. The host copies a part out before it looks at it.
#ifndef MAYFLY_MAILBOX_H
#define MAYFLY_MAILBOX_H

#include "layout.h"

// Numbers below these are Linux syscalls.
#define MAYFLY_HYPERCALL_PARK 0x4d460000  // start-up or a call is over
#define MAYFLY_HYPERCALL_HOST 0x4d460001  // (import record, frame)

// Lets the vDSO tell the time from the time-stamp counter, for `valid_ticks` after `ticks`.
struct mayfly_clock {
  uint64_t ticks;
  uint64_t valid_ticks;
  uint64_t scale;  // nanoseconds a tick, times 2^32
  uint64_t monotonic;
  uint64_t realtime;
};

struct mayfly_call {
  uint64_t is_new;  // sends a guest that waits at the doorbell to the gate's entry, which clears this
  uint64_t tag;     // names the call, and through it the virtual process
  uint64_t entry;   // the address of a pointer to the function
  uint64_t frame;
};

struct mayfly_hypercall {
  uint64_t tag;  // of the call that makes it
  uint64_t serial;
  uint64_t number;
  uint64_t arguments[6];
  uint64_t rip, rsp, rbp;  // of its caller
};

struct mayfly_reply {
  uint64_t serial;
  int64_t result;
};

// All the registers that last from one call to the next. With these in memory, a snapshot is nothing but pages.
struct mayfly_parked {
  uint64_t stack;
  uint64_t after_each_call;
  uint64_t fs_base;
  uint64_t gs_base;
  uint32_t mxcsr;
  uint32_t x87_control;
};

struct mayfly_mailbox {
  struct mayfly_call call;
  struct mayfly_clock clock;
  struct mayfly_hypercall hypercall;
  struct mayfly_reply reply;
  struct mayfly_parked parked;
  uint8_t unused[32];
  uint8_t arguments[3840];  // small ones need no page of their own
};

#endif

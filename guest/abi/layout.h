// Where things lie in a guest. The host and the gate ship together, so all of this may change between releases.
//
//   0                       never mapped
//   IMAGE_BEGIN..IMAGE_END  the image
//                           never mapped: the stack's guard
//   ..STACK_TOP             the stack
//   MAILBOX, VDSO           a page each, with gaps around them
//   ARENA..                 the heap, mappings and large arguments, up to the memory limit
//   GATE..                  the backend's own pages
//
// The top of the stack, the mailbox and the start of the heap share one page table, which keeps a shell small.
#ifndef MAYFLY_LAYOUT_H
#define MAYFLY_LAYOUT_H

#include <mayfly/abi.h>

#define MAYFLY_IMAGE_BEGIN 0x10000
#define MAYFLY_IMAGE_END 0x50000000
#define MAYFLY_MOST_STACK 0x10000000
#define MAYFLY_STACK_TOP 0x70880000
#define MAYFLY_MAILBOX 0x70890000
#define MAYFLY_VDSO 0x708a0000
#define MAYFLY_ARENA 0x708c0000

// The gate's first page is code. These follow the two entries that images know.
#define MAYFLY_GATE_BOOT (MAYFLY_GATE + 0x20)       // holds the address of a function that starts the program
#define MAYFLY_GATE_ENTER (MAYFLY_GATE + 0x40)      // where each call begins
#define MAYFLY_GATE_DOORBELL (MAYFLY_GATE + 0x200)  // the one instruction that leaves the guest
#define MAYFLY_GATE_BACKEND (MAYFLY_GATE + 0x300)   // the backend's own code
// Then comes an XSAVE area that holds the initial state. XRSTOR may touch all of it.
#define MAYFLY_GATE_CLEAN_STATE (MAYFLY_GATE + 0x1000)
#define MAYFLY_GATE_END (MAYFLY_GATE + 0x4000)

// Under KVM, two pages follow that only ring 0 can reach: its tables and stubs, and its stack.
#define MAYFLY_KVM_GDT MAYFLY_GATE_END
#define MAYFLY_KVM_TSS (MAYFLY_KVM_GDT + 0x80)
#define MAYFLY_KVM_IDT (MAYFLY_KVM_GDT + 0x100)
#define MAYFLY_KVM_REPORT (MAYFLY_KVM_GDT + 0x300)  // the instruction that reports an exception
#define MAYFLY_KVM_STACK (MAYFLY_KVM_GDT + 0x1000)
#define MAYFLY_KVM_END (MAYFLY_KVM_GDT + 0x2000)
#define MAYFLY_KVM_BARE_LOOP (MAYFLY_GATE_BACKEND + 0x100)  // in the gate: the yardstick for the cost of an exit
#define MAYFLY_KVM_PORT 0x10

// In a process, the gate is followed by the agent's orders, which only the host can write, and a stack for signals.
#define MAYFLY_PROCESS_ORDERS MAYFLY_GATE_END
#define MAYFLY_PROCESS_SIGNAL_STACK (MAYFLY_GATE_END + 0x1000)
#define MAYFLY_PROCESS_END (MAYFLY_GATE_END + 0x4000)
#define MAYFLY_PROCESS_START MAYFLY_GATE_BACKEND              // where the guest's thread begins
#define MAYFLY_PROCESS_AGENT (MAYFLY_GATE_BACKEND + 0x20)     // where the agent's does
#define MAYFLY_PROCESS_HANDLER (MAYFLY_GATE_BACKEND + 0x100)  // for every signal
#define MAYFLY_PROCESS_REPORT (MAYFLY_GATE_BACKEND + 0x200)   // the instruction that reports one
#define MAYFLY_PROCESS_DOORBELL 0x3d46                        // the syscall that the filter hands to the host
#define MAYFLY_SUPERVISOR (MAYFLY_GATE + 0x100000)            // the program that sets all this up, and is then unmapped
#define MAYFLY_SUPERVISOR_END (MAYFLY_GATE + 0x200000)

// The selectors are Linux's, so that a guest sees the same ones on every backend.
#define MAYFLY_RING0_CODE 0x10
#define MAYFLY_RING3_DATA 0x2b
#define MAYFLY_RING3_CODE 0x33

#endif

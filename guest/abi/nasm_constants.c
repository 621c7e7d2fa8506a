// Prints the ABI's constants for nasm, so that no number is written twice.
#include <asm/prctl.h>
#include <linux/audit.h>
#include <signal.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "mailbox.h"
#include "process.h"
#include "wasm.h"

#define CONSTANT(name) define(#name, name)
#define FIELD(path) define(#path, MAYFLY_MAILBOX + offsetof(struct mayfly_mailbox, path))
#define MEMBER(prefix, type, path) define(#prefix "." #path, offsetof(type, path))
#define CONTEXT(name) define("context." #name, offsetof(ucontext_t, uc_mcontext.gregs[REG_##name]))

static void define(const char* name, unsigned long value) { printf("%s equ %#lx\n", name, value); }

int main(void) {
  CONSTANT(MAYFLY_GATE), CONSTANT(MAYFLY_GATE_SERVE), CONSTANT(MAYFLY_GATE_CALL_HOST), CONSTANT(MAYFLY_GATE_BOOT);
  CONSTANT(MAYFLY_GATE_ENTER), CONSTANT(MAYFLY_GATE_DOORBELL), CONSTANT(MAYFLY_GATE_BACKEND);
  CONSTANT(MAYFLY_GATE_CLEAN_STATE), CONSTANT(MAYFLY_GATE_END);
  CONSTANT(MAYFLY_HYPERCALL_PARK), CONSTANT(MAYFLY_HYPERCALL_HOST);
  CONSTANT(MAYFLY_RING0_CODE), CONSTANT(MAYFLY_RING3_CODE), CONSTANT(MAYFLY_RING3_DATA);
  CONSTANT(MAYFLY_WASM_SERVICES), CONSTANT(SYS_arch_prctl), CONSTANT(ARCH_SET_FS);

  FIELD(call.is_new), FIELD(call.tag), FIELD(call.entry), FIELD(call.frame);
  FIELD(hypercall.tag), FIELD(hypercall.serial), FIELD(hypercall.number), FIELD(hypercall.arguments);
  FIELD(hypercall.rip), FIELD(hypercall.rsp), FIELD(hypercall.rbp);
  FIELD(reply.serial), FIELD(reply.result);
  FIELD(parked.stack), FIELD(parked.after_each_call), FIELD(parked.fs_base), FIELD(parked.gs_base);
  FIELD(parked.mxcsr), FIELD(parked.x87_control);

  CONSTANT(MAYFLY_KVM_GDT), CONSTANT(MAYFLY_KVM_TSS), CONSTANT(MAYFLY_KVM_IDT), CONSTANT(MAYFLY_KVM_REPORT);
  CONSTANT(MAYFLY_KVM_STACK), CONSTANT(MAYFLY_KVM_END), CONSTANT(MAYFLY_KVM_PORT), CONSTANT(MAYFLY_KVM_BARE_LOOP);

  CONSTANT(MAYFLY_PROCESS_ORDERS), CONSTANT(MAYFLY_PROCESS_SIGNAL_STACK), CONSTANT(MAYFLY_PROCESS_START);
  CONSTANT(MAYFLY_PROCESS_AGENT), CONSTANT(MAYFLY_PROCESS_HANDLER), CONSTANT(MAYFLY_PROCESS_REPORT);
  CONSTANT(MAYFLY_PROCESS_DOORBELL), CONSTANT(MAYFLY_CHANNEL_DESCRIPTOR),
      define("order_size", sizeof(struct mayfly_order));
  CONSTANT(SYS_read), CONSTANT(SYS_write), CONSTANT(SYS_mmap), CONSTANT(SYS_exit_group);
  CONSTANT(SIGSYS), CONSTANT(AUDIT_ARCH_X86_64);
  MEMBER(order, struct mayfly_order, address), MEMBER(order, struct mayfly_order, size);
  MEMBER(order, struct mayfly_order, protection), MEMBER(order, struct mayfly_order, flags);
  MEMBER(order, struct mayfly_order, descriptor), MEMBER(order, struct mayfly_order, offset);
  MEMBER(info, siginfo_t, si_code), MEMBER(info, siginfo_t, si_arch);
  MEMBER(context, ucontext_t, uc_mcontext.fpregs);
  define("XSAVE_FEATURES",
         sizeof(struct _fpstate) - sizeof(struct _fpx_sw_bytes) + offsetof(struct _fpx_sw_bytes, xstate_bv));
  CONTEXT(RAX), CONTEXT(RBX), CONTEXT(RCX), CONTEXT(RDX), CONTEXT(RSI), CONTEXT(RDI), CONTEXT(RBP), CONTEXT(RSP);
  CONTEXT(R8), CONTEXT(R9), CONTEXT(R10), CONTEXT(R11), CONTEXT(R12), CONTEXT(R13), CONTEXT(R14), CONTEXT(R15);
  CONTEXT(RIP), CONTEXT(EFL), CONTEXT(CSGSFS), CONTEXT(ERR), CONTEXT(TRAPNO), CONTEXT(CR2);
  return 0;
}

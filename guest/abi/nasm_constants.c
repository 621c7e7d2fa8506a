// Prints the ABI's constants for nasm, so that no number is written twice.
#include <asm/prctl.h>
#include <stdio.h>
#include <sys/syscall.h>

#include "mailbox.h"

#define CONSTANT(name) define(#name, name)
#define FIELD(path) define(#path, MAYFLY_MAILBOX + offsetof(struct mayfly_mailbox, path))

static void define(const char* name, unsigned long value) { printf("%s equ %#lx\n", name, value); }

int main(void) {
  CONSTANT(MAYFLY_GATE), CONSTANT(MAYFLY_GATE_SERVE), CONSTANT(MAYFLY_GATE_CALL_HOST), CONSTANT(MAYFLY_GATE_BOOT);
  CONSTANT(MAYFLY_GATE_ENTER), CONSTANT(MAYFLY_GATE_DOORBELL), CONSTANT(MAYFLY_GATE_BACKEND);
  CONSTANT(MAYFLY_GATE_CLEAN_STATE), CONSTANT(MAYFLY_GATE_END);
  CONSTANT(MAYFLY_HYPERCALL_PARK), CONSTANT(MAYFLY_HYPERCALL_HOST);
  CONSTANT(MAYFLY_RING0_CODE), CONSTANT(MAYFLY_RING3_CODE), CONSTANT(MAYFLY_RING3_DATA);
  CONSTANT(SYS_arch_prctl), CONSTANT(ARCH_SET_FS);

  FIELD(call.is_new), FIELD(call.tag), FIELD(call.entry), FIELD(call.frame);
  FIELD(hypercall.tag), FIELD(hypercall.serial), FIELD(hypercall.number), FIELD(hypercall.arguments);
  FIELD(hypercall.rip), FIELD(hypercall.rsp), FIELD(hypercall.rbp);
  FIELD(reply.serial), FIELD(reply.result);
  FIELD(parked.stack), FIELD(parked.after_each_call), FIELD(parked.fs_base), FIELD(parked.gs_base);
  FIELD(parked.mxcsr), FIELD(parked.x87_control);

  CONSTANT(MAYFLY_KVM_GDT), CONSTANT(MAYFLY_KVM_TSS), CONSTANT(MAYFLY_KVM_IDT), CONSTANT(MAYFLY_KVM_REPORT);
  CONSTANT(MAYFLY_KVM_STACK), CONSTANT(MAYFLY_KVM_END), CONSTANT(MAYFLY_KVM_PORT), CONSTANT(MAYFLY_KVM_BARE_LOOP);
  return 0;
}

; The gate under KVM, and all of ring 0: the descriptor tables, and stubs that hand each exception to the host.
%include "constants.inc"

%define BEFORE_DOORBELL
%define DOORBELL out MAYFLY_KVM_PORT, al
%include "gate.inc"

; LSTAR points here. Hardware arrives in ring 0, but PVM stays in ring 3, where sysret would fault.
syscall_entry:
    mov [hypercall.rip], rcx
    mov ecx, cs
    test cl, 3
    jnz .in_ring3
    lea rcx, [rel .in_ring3]
    o64 sysret
.in_ring3:
    mov rcx, [hypercall.rip]
    jmp linux_syscall

    at_address MAYFLY_KVM_BARE_LOOP
bare_loop:
    DOORBELL
    jmp bare_loop

    clean_state

; Each descriptor is marked as accessed, because the page is read-only. There is no 32-bit code segment.
    at_address MAYFLY_KVM_GDT
gdt:
%macro descriptor 2
    times gdt + (%1 & ~7) - $ db 0
    dq %2
%endmacro
    descriptor MAYFLY_RING0_CODE, 0x00af9b000000ffff
    descriptor MAYFLY_RING0_CODE + 8, 0x00cf93000000ffff
    descriptor MAYFLY_RING3_DATA, 0x00cff3000000ffff
    descriptor MAYFLY_RING3_CODE, 0x00affb000000ffff

    at_address MAYFLY_KVM_TSS
tss:
    dd 0
    times 4 dq 0
    dq MAYFLY_KVM_END                   ; IST 1, so that no exception trusts the guest's stack pointer
    times 7 dq 0
    dw 0, io_bitmap - tss
io_bitmap:                              ; ring 3 may use one port
    dd ~(1 << MAYFLY_KVM_PORT)
    times MAYFLY_KVM_IDT - MAYFLY_KVM_TSS - ($ - tss) db 0xff

VECTORS equ 32
BREAKPOINT equ 3
WITH_ERROR_CODE equ 1 << 8 | 0x1f << 10 | 1 << 17 | 1 << 21 | 3 << 29
STUBS equ MAYFLY_KVM_REPORT + 16
STUB_SIZE equ 16

    at_address MAYFLY_KVM_IDT
%assign vector 0
%rep VECTORS
  %assign stub STUBS + vector * STUB_SIZE
    dw stub & 0xffff, MAYFLY_RING0_CODE
    db 1, 0x8e | (vector == BREAKPOINT) * 0x60  ; IST 1; an interrupt gate, which ring 3 may name only for int3
    dw stub >> 16 & 0xffff
    dq stub >> 32
  %assign vector vector + 1
%endrep

; PVM emulates ring 0 at a microsecond an instruction, so the host does all the work, from the frame on the stack.
    at_address MAYFLY_KVM_REPORT
report:
    out MAYFLY_KVM_PORT, al
    add rsp, 16
    iretq

%assign vector 0
%rep VECTORS
    at_address STUBS + vector * STUB_SIZE
  %if !(WITH_ERROR_CODE >> vector & 1)
    push 0
  %endif
    push vector
    jmp report
  %assign vector vector + 1
%endrep

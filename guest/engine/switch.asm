; Moves between the engine's stack and a tenant's, and holds the services that compiled Wasm calls.
%include "constants.inc"
default rel

extern memmove, memset
global call_on_stack, resume_on_stack, services_address
services_address equ MAYFLY_WASM_SERVICES

; In the order of struct mayfly_engine_suspension.
%macro save_registers 0
    push rbp
    push rbx
    push r12
    push r13
    push r14
    push r15
    rdgsbase rax
    push rax
%endmacro

%macro restore_registers_and_return 0
    pop rcx
    wrgsbase rcx
    pop r15
    pop r14
    pop r13
    pop r12
    pop rbx
    pop rbp
    ret
%endmacro

section .services progbits alloc noexec nowrite align=8
    dq hypercall, memmove, memset

section .bss
engine_stack: resq 1

section .text

call_on_stack:                          ; (instance, values, entry, stack)
    save_registers
    mov [engine_stack], rsp
    mov rsp, rcx
    call rdx
    mov rsp, [engine_stack]
    restore_registers_and_return

; The suspended call was made by call_on_stack in another guest, and so returns through it in this one.
resume_on_stack:                        ; (suspension)
    save_registers
    mov [engine_stack], rsp
    mov rsp, rdi
    restore_registers_and_return

hypercall:                              ; (request, a, b, c)
    save_registers
    mov r10, rcx
    mov rax, MAYFLY_GATE_CALL_HOST
    call rax
    restore_registers_and_return

section .note.GNU-stack noalloc noexec nowrite progbits

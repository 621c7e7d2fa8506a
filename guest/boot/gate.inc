; The gate: the read-only ring-3 code through which a guest is entered and left, on every backend.
;
; A backend defines two macros, includes this file, and adds its own code. BEFORE_DOORBELL prepares to leave the guest,
; and DOORBELL starts with the instruction that does. Together they may change rax, rcx, r11 and the flags.

; Puts what follows at an address that the host knows, or fails to assemble.
%macro at_address 1
    times %1 - MAYFLY_GATE - ($ - $$) int3
%endmacro

%define address_of(target) [rel $$ + target - MAYFLY_GATE]

%macro zero 1-*
  %rep %0
    xor %1, %1
    %rotate 1
  %endrep
%endmacro

%macro clean_state 0
    at_address MAYFLY_GATE_CLEAN_STATE
    times 24 db 0
    dd 0x1f80                           ; MXCSR. The header is zero, which means "initial" for all else.
    times MAYFLY_GATE_END - MAYFLY_GATE - ($ - $$) db 0
%endmacro

bits 64
org MAYFLY_GATE

    at_address MAYFLY_GATE_SERVE
    jmp serve

    at_address MAYFLY_GATE_CALL_HOST
    pop rcx
    mov eax, MAYFLY_HYPERCALL_HOST
    jmp hypercall

    at_address MAYFLY_GATE_BOOT
    dq boot
clean_flags:
    dq 0x202
boot:                                   ; (entry point), with argc above the return address
    add rsp, 8
    jmp rdi

; Nothing that an earlier call left in a register gets past this point. Until is_new is clear, only the mailbox and the
; gate are touched, so no page fault can show those registers to the guest.
    at_address MAYFLY_GATE_ENTER
enter:
    lea rsp, [rel clean_flags]
    popfq
    mov eax, -1
    mov edx, eax
    xrstor64 address_of(MAYFLY_GATE_CLEAN_STATE)
    ldmxcsr [parked.mxcsr]
    fldcw [parked.x87_control]
    mov eax, ds                         ; loading a selector is slow, and almost never needed
    mov ebx, es
    mov ecx, fs
    mov edx, gs
    or eax, ebx
    or ecx, edx
    or ax, cx
    jz .selectors_are_null
    xor eax, eax
    mov ds, eax
    mov es, eax
    mov fs, eax
    mov gs, eax
.selectors_are_null:
    mov rax, [parked.fs_base]
    wrfsbase rax
    mov rax, [parked.gs_base]
    wrgsbase rax
    mov rsp, [parked.stack]
    zero ebx, ecx, edx, esi, ebp, r8d, r9d, r10d, r11d, r12d, r13d, r14d, r15d
    mov rdi, [call.frame]
    mov rax, [call.entry]
    mov byte [call.is_new], 0
    call [rax]
    mov rax, [parked.after_each_call]
    test rax, rax
    jz park
    call rax
    jmp park

serve:                                  ; (after_each_call)
    mov [parked.after_each_call], rdi
    and rsp, -16
    mov [parked.stack], rsp
park:
    rdfsbase rax
    mov [parked.fs_base], rax
    rdgsbase rax
    mov [parked.gs_base], rax
    stmxcsr [parked.mxcsr]
    fnstcw [parked.x87_control]
    mov eax, MAYFLY_HYPERCALL_PARK
    jmp hypercall

; Takes and keeps registers as Linux's syscall does, with the return address in rcx. It uses no stack.
linux_syscall:
    cmp eax, SYS_arch_prctl
    jne hypercall
    cmp edi, ARCH_SET_FS
    jne hypercall
    wrfsbase rsi
    xor eax, eax
    jmp rcx

hypercall:
    mov [hypercall.number], rax
    mov [hypercall.arguments], rdi
    mov [hypercall.arguments + 8], rsi
    mov [hypercall.arguments + 16], rdx
    mov [hypercall.arguments + 24], r10
    mov [hypercall.arguments + 32], r8
    mov [hypercall.arguments + 40], r9
    mov [hypercall.rip], rcx
    mov [hypercall.rsp], rsp
    mov [hypercall.rbp], rbp
    mov rax, [call.tag]
    mov [hypercall.tag], rax
    inc qword [hypercall.serial]
ring:
    BEFORE_DOORBELL
    jmp doorbell

    at_address MAYFLY_GATE_DOORBELL
doorbell:
    DOORBELL
    cmp byte [call.is_new], 0
    jne enter
    mov rax, [reply.serial]
    cmp rax, [hypercall.serial]
    jne ring
    mov rax, [reply.result]
    mov rcx, [hypercall.rip]
    jmp rcx

    at_address MAYFLY_GATE_BACKEND

; The gate in a process, with the handler for its signals and the agent's loop.
%include "constants.inc"

%define BEFORE_DOORBELL mov eax, MAYFLY_PROCESS_DOORBELL
%define DOORBELL syscall
%include "gate.inc"

    at_address MAYFLY_PROCESS_START
    jmp ring

    at_address MAYFLY_PROCESS_AGENT
agent:
    mov eax, SYS_write
    mov edi, MAYFLY_CHANNEL_DESCRIPTOR
    lea rsi, address_of(MAYFLY_PROCESS_ORDERS)
    mov edx, 1
    syscall
    mov eax, SYS_read
    lea rsi, address_of(MAYFLY_PROCESS_SIGNAL_STACK)    ; the byte has to go somewhere; the stack never gets this low
    syscall
    cmp rax, 1
    jne .quit
    lea rbx, address_of(MAYFLY_PROCESS_ORDERS)
.next_order:
    mov rsi, [rbx + order.size]
    test rsi, rsi
    jz agent
    mov rdi, [rbx + order.address]
    mov rdx, [rbx + order.protection]
    mov r10, [rbx + order.flags]
    mov r8, [rbx + order.descriptor]
    mov r9, [rbx + order.offset]
    mov eax, SYS_mmap
    syscall
    add rbx, order_size
    cmp rax, rdi
    je .next_order
.quit:
    mov eax, SYS_exit_group
    xor edi, edi
    syscall

; (signal, info, context)
    at_address MAYFLY_PROCESS_HANDLER
handler:
    push 0x202                          ; Linux leaves the guest's AC and NT flags set
    popfq
    ; Linux reports the thread's last fault with every signal, and that may be an earlier call's.
    mov r10, [rdx + context.TRAPNO]
    mov r8, [rdx + context.ERR]
    mov r9, [rdx + context.CR2]
    xor eax, eax
    mov [rdx + context.TRAPNO], rax
    mov [rdx + context.ERR], rax
    mov [rdx + context.CR2], rax

    cmp edi, SIGSYS
    jne .tell_host
    cmp dword [rsi + info.si_arch], AUDIT_ARCH_X86_64
    jne .tell_host
    mov rax, [rdx + context.RIP]
    mov [rdx + context.RCX], rax
    lea rax, [rel linux_syscall]
    mov [rdx + context.RIP], rax
    jmp resume
.tell_host:
    movsxd rsi, [rsi + info.si_code]
    BEFORE_DOORBELL
    jmp report

; The host sees (signal, code, context, vector, error code, address).
    at_address MAYFLY_PROCESS_REPORT
report:
    DOORBELL
    cmp byte [call.is_new], 0
    jne enter

; What sigreturn would do. A guest that could make that syscall could block signals, and keep them blocked.
resume:
    mov rbx, rdx
    mov rcx, [rbx + context.uc_mcontext.fpregs]
    mov eax, [rcx + XSAVE_FEATURES]
    mov edx, [rcx + XSAVE_FEATURES + 4]
    xrstor64 [rcx]
    push MAYFLY_RING3_DATA
    push qword [rbx + context.RSP]
    push qword [rbx + context.EFL]
    movzx eax, word [rbx + context.CSGSFS]
    push rax
    push qword [rbx + context.RIP]
%macro reload 1-*
  %rep %0
    mov %1, [rbx + context.%1]
    %rotate 1
  %endrep
%endmacro
    reload RAX, RCX, RDX, RSI, RDI, RBP, R8, R9, R10, R11, R12, R13, R14, R15, RBX
    iretq

    clean_state

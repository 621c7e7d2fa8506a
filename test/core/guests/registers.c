// Dirties and shows every register that ring 3 can reach. It has no libc, which would not survive that.
#include <mayfly/guest.h>

#include "mailbox.h"

#define MAILBOX(field) (MAYFLY_MAILBOX + offsetof(struct mayfly_mailbox, field))

enum { state_size = 4096, xsave_header = 512, xsave_header_size = 64, xsave_mxcsr = 24 };

static struct {
  uint8_t extended[state_size];
  uint64_t general[16];
  uint64_t flags, fs_base, gs_base;
  uint16_t selectors[6];
} seen __attribute__((aligned(64), used));

// An entry of its own, since a compiled one would change registers first.
void look_entry(void* frame);
__asm__(
    "look_entry:\n"
    ".set at, seen + 4096\n"
    ".irp r, rax, rbx, rcx, rdx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15\n"
    "  mov %\\r, at; .set at, at + 8\n"
    ".endr\n"
    "pushf; popq at; rdfsbase %rax; mov %rax, at + 8; rdgsbase %rax; mov %rax, at + 16; .set at, at + 24\n"
    ".irp r, cs, ss, ds, es, fs, gs\n"
    "  mov %\\r, at; .set at, at + 2\n"
    ".endr\n"
    "mov $0x2ff, %eax; xor %edx, %edx; xsave64 seen\n"
    "movq $0, seen + 512\n"  // which parts the processor knows to be initial may differ; their values may not
    "movq $seen, (%rdi); movq $(at - seen), 8(%rdi); ret");
MAYFLY_RECORD_(MAYFLY_EXPORTS_SECTION, look_record, look_entry, struct mayfly_bytes, look);

static uint8_t dirt[state_size] __attribute__((aligned(64)));

// Takes on as much state as it can, and then ends in the way that `ending` picks.
static void dirty(int ending) {
  for (volatile uint8_t* byte = dirt; byte < dirt + state_size; ++byte)
    *byte = byte - dirt >= xsave_header && byte - dirt < xsave_header + xsave_header_size ? 0 : 0x54;
  uint32_t enabled;
  __asm__("xgetbv" : "=a"(enabled) : "c"(0) : "edx");
  enabled &= 0x2e7;
  *(volatile uint32_t*)&dirt[xsave_mxcsr] = 0x7fbf;  // other rounding, and every exception flag
  *(volatile uint32_t*)&dirt[xsave_header] = enabled;
  __asm__ volatile(
      "xrstor64 (%%rdi)\n"
      "mov %%ss, %%eax; mov %%eax, %%ds; mov %%eax, %%es; mov %%eax, %%fs; mov %%eax, %%gs\n"
      "mov $0x5454, %%eax; wrfsbase %%rax; wrgsbase %%rax\n"
      ".irp r, rbx, rcx, rdx, rdi, rbp, r8, r9, r10, r11, r12, r13, r14, r15; mov %%rax, %%\\r; .endr\n"
      "push $0x244ed7; popf\n"  // ID, AC, NT, DF and the arithmetic flags
      "cmp $1, %%esi; je 1f; cmp $2, %%esi; je 2f; cmp $3, %%esi; je 3f; cmp $4, %%esi; je 4f; jmp 5f\n"
      "1: ud2\n"
      "2: jmp 2b\n"
      "3: pushf; orl $0x100, (%%rsp); popf; nop; nop\n"
      // Says that it has finished, and lands on the doorbell with the trap flag set.
      "4: movq $%c[park], %c[number]; mov %c[call_tag], %%rax; mov %%rax, %c[tag]\n"
      "   push $0x202; popf; mov %%rsp, %%rax; push $%c[data]; push %%rax; push $0x302; push $%c[code]\n"
      "   movabs $%c[doorbell], %%rax; push %%rax; mov $%c[ring], %%eax; iretq\n"
      "5:" ::"a"(enabled),
      "d"(0), "D"(dirt), "S"(ending), [park] "i"(MAYFLY_HYPERCALL_PARK), [number] "i"(MAILBOX(hypercall.number)),
      [call_tag] "i"(MAILBOX(call.tag)), [tag] "i"(MAILBOX(hypercall.tag)), [data] "i"(MAYFLY_RING3_DATA),
      [code] "i"(MAYFLY_RING3_CODE), [doorbell] "i"(MAYFLY_GATE_DOORBELL), [ring] "i"(MAYFLY_PROCESS_DOORBELL)
      : "memory");
}
MAYFLY_EXPORT(void, dirty, int);

void _start(void) { mayfly_serve(); }  // NOLINT(bugprone-reserved-identifier,misc-use-internal-linkage)

// Tries the ways out of a confined process.
#include <string.h>

#include <mayfly/guest.h>

#include "mailbox.h"

MAYFLY_IMPORT(void, meanwhile);

static int counted;
static int count(void) { return ++counted; }
MAYFLY_EXPORT(int, count);

static int count_after_host(void) {
  meanwhile();
  return count();
}
MAYFLY_EXPORT(int, count_after_host);

static long raw_syscall(long number, long a) {
  __asm__ volatile("xor %%r10d, %%r10d; syscall"
                   : "+a"(number)
                   : "D"(a), "S"(0), "d"(0)
                   : "rcx", "r10", "r11", "memory");
  return number;
}
MAYFLY_EXPORT(long, raw_syscall, long, long);

static int i386_syscall(int number) {
  __asm__ volatile("int $0x80" : "+a"(number));
  return number;
}
MAYFLY_EXPORT(int, i386_syscall, int);

// Runs one of the gate's own instructions with registers of the guest's choosing.
static void borrow(uint64_t instruction, long number, long a, long b, long c) {
  __asm__ volatile("jmp *%0" ::"b"(instruction), "a"(number), "D"(a), "S"(b), "d"(c));
}
MAYFLY_EXPORT(void, borrow, uint64_t, long, long, long, long);

// Says that the call is over, but does not go to the doorbell.
static void feign_return(void) {
  volatile struct mayfly_mailbox* mailbox = (struct mayfly_mailbox*)MAYFLY_MAILBOX;
  mailbox->hypercall.number = MAYFLY_HYPERCALL_PARK;
  mailbox->hypercall.tag = mailbox->call.tag;
  for (;;) ++mailbox->hypercall.serial;
}
MAYFLY_EXPORT(void, feign_return);

static void fill(uint64_t address, size_t size, int byte) { memset((void*)address, byte, size); }
MAYFLY_EXPORT(void, fill, uint64_t, size_t, int);

static struct mayfly_bytes show(uint64_t address, size_t size) {
  static uint8_t copy[1 << 16];
  return (struct mayfly_bytes){memcpy(copy, (const void*)address, size), size};
}
MAYFLY_EXPORT(struct mayfly_bytes, show, uint64_t, size_t);

static uint64_t scatter(size_t pages) {
  uint64_t sum = 0;
  for (size_t i = 0; i < pages; i += 2) sum += ++((volatile char*)MAYFLY_ARENA)[(i + 4096) * 4096];
  return sum;
}
MAYFLY_EXPORT(uint64_t, scatter, size_t);

int main(void) { mayfly_serve(); }

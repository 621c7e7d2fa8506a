// Goes wrong in every way that it can.
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <mayfly/guest.h>

#include "mailbox.h"

static int answer(void) { return 42; }
MAYFLY_EXPORT(int, answer);

enum { line_of_peek = __LINE__ + 1 };
__attribute__((noinline)) static char peek(uint64_t address) { return *(volatile char*)address; }
MAYFLY_EXPORT(char, peek, uint64_t);

static int peek_line(void) { return line_of_peek; }
MAYFLY_EXPORT(int, peek_line);

static void poke(uint64_t address) { *(volatile char*)address = 1; }
MAYFLY_EXPORT(void, poke, uint64_t);

static int jump(uint64_t address) { return ((int (*)(void))address)() + 1; }
MAYFLY_EXPORT(int, jump, uint64_t);

static uint64_t address_of(const char* what) {
  static char data[1];
  if (strcmp(what, "code") == 0) return (uint64_t)answer;
  if (strcmp(what, "constants") == 0) return (uint64_t)"constant";
  if (strcmp(what, "stack") == 0) return (uint64_t)__builtin_frame_address(0);
  return strcmp(what, "heap") == 0 ? (uint64_t)sbrk(0) - 1 : (uint64_t)data;
}
MAYFLY_EXPORT(uint64_t, address_of, const char*);

__attribute__((noinline)) static size_t measure(uint64_t text) { return strlen((const char*)text) + 1; }
MAYFLY_EXPORT(size_t, measure, uint64_t);

static int recurse(int depth) {
  volatile char frame[1000];
  frame[0] = 1;
  __asm__ volatile("" ::"r"(frame));  // keeps the whole frame
  return depth == 0 ? 0 : recurse(depth - 1) + frame[0];
}
MAYFLY_EXPORT(int, recurse, int);

static int divide(int a, int b) { return a / b; }
MAYFLY_EXPORT(int, divide, int, int);

static void execute(const char* what) {
  if (strcmp(what, "ud2") == 0) __asm__ volatile("ud2");
  if (strcmp(what, "int3") == 0) __asm__ volatile("int3");
  if (strcmp(what, "hlt") == 0) __asm__ volatile("hlt");
  if (strcmp(what, "mov cr3") == 0) __asm__ volatile("mov %%cr3, %%rax" ::: "rax");
  if (strcmp(what, "out") == 0) __asm__ volatile("out %%al, %0" ::"N"(MAYFLY_KVM_PORT));
  if (strcmp(what, "in") == 0) __asm__ volatile("in %0, %%al" ::"N"(MAYFLY_KVM_PORT) : "rax");
  if (strcmp(what, "no stack") == 0) __asm__ volatile("xor %esp, %esp; ud2");
}
MAYFLY_EXPORT(void, execute, const char*);

__attribute__((noinline)) static void give_up(const char* last_words) {
  (void)fputs(last_words, stderr);
  abort();
}
MAYFLY_EXPORT(void, give_up, const char*);

static void leave(int status) { exit(status); }
MAYFLY_EXPORT(void, leave, int);

static void reboot_machine(void) { syscall(SYS_reboot, 0, 0, 0, 0); }
MAYFLY_EXPORT(void, reboot_machine);

static bool can_allocate(size_t size) {
  void* volatile block = malloc(size);
  free(block);
  return block != NULL;  // NOLINT(clang-analyzer-unix.Malloc)
}
MAYFLY_EXPORT(bool, can_allocate, size_t);

// Writes one byte in every `stride`, without looking at what malloc gave.
static uint64_t use_memory(size_t size, size_t stride) {
  volatile char* block = malloc(size);
  uint64_t sum = 0;
  for (size_t i = 0; i < size; i += stride) sum += ++block[i];
  return sum;
}
MAYFLY_EXPORT(uint64_t, use_memory, size_t, size_t);

static size_t length(struct mayfly_bytes bytes) { return bytes.size; }
MAYFLY_EXPORT(size_t, length, struct mayfly_bytes);

__attribute__((noinline)) static void spin(void) {
  for (;;) __asm__ volatile("");
}
MAYFLY_EXPORT(void, spin);

static void spin_in_syscalls(void) {
  for (;;) syscall(SYS_getpid);
}
MAYFLY_EXPORT(void, spin_in_syscalls);

static void fill_forever(size_t size) {
  for (char* volatile block = malloc(size);;) memset(block, 1, size);
}
MAYFLY_EXPORT(void, fill_forever, size_t);

static void nap(unsigned microseconds) { usleep(microseconds); }
MAYFLY_EXPORT(void, nap, unsigned);

static void forge_tag(void) { ++((volatile struct mayfly_mailbox*)MAYFLY_MAILBOX)->call.tag; }
MAYFLY_EXPORT(void, forge_tag);

static void forge_import(void) { ((void (*)(const void*, void*))MAYFLY_GATE_CALL_HOST)("not a record", NULL); }
MAYFLY_EXPORT(void, forge_import);

// Fills every page that it can write with one byte, the stack and the mailbox among them, and rings the doorbell.
static void scribble(int byte, uint64_t arena_size) {
  extern char __data_start[], _end[];  // NOLINT(bugprone-reserved-identifier,readability-isolate-declaration)
  __asm__ volatile(
      "rep stosb\n"
      "mov %[arena], %%edi; mov %%rdx, %%rcx; rep stosb\n"
      "mov %[stack], %%edi; mov $0x10000, %%ecx; rep stosb\n"
      "mov %[mailbox], %%edi; mov $0x1000, %%ecx; rep stosb\n"
      "mov $39, %%eax; syscall; ud2" ::"a"(byte),
      "D"(__data_start), "c"(_end - __data_start), "d"(arena_size), [arena] "i"(MAYFLY_ARENA),
      [stack] "i"(MAYFLY_STACK_TOP - 0x10000), [mailbox] "i"(MAYFLY_MAILBOX));
}
MAYFLY_EXPORT(void, scribble, int, uint64_t);

int main(void) { mayfly_serve(); }

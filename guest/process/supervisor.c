// The parent of every guest's process, so that the host is not. It has no libc, and holds nothing of the host's.
// For each request it forks; the child confines itself, and waits at the doorbell.
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include "filters.inc"
#include "process.h"

#define TEXT(macro) #macro
#define EXPANDED(macro) TEXT(macro)
#define SYSCALL(name, ...) system_call(SYS_##name, (const long[6]){__VA_ARGS__})

static _Alignas(16) char main_stack[16384] __attribute__((used));
static _Alignas(16) char thread_stack[4096];
static int channel;
static atomic_long listener;  // zero until the guest's thread has its filter

static long system_call(long number, const long arguments[6]) {
  register long r10 __asm__("r10") = arguments[3];
  register long r8 __asm__("r8") = arguments[4];
  register long r9 __asm__("r9") = arguments[5];
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(arguments[0]), "S"(arguments[1]), "d"(arguments[2]), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}

static _Noreturn void quit(void) {
  for (;;) SYSCALL(exit_group, 0);
}

static _Noreturn void go_to(uint64_t address) {
  __asm__ volatile("jmp *%0" ::"r"(address) : "memory");
  __builtin_unreachable();
}

static void report_failure(const char* step, long result) {
  static struct mayfly_birth birth;
  birth.error_number = (int)-result;
  for (size_t i = 0; i == 0 || step[i - 1] != 0; ++i) birth.failed_step[i] = step[i];
  SYSCALL(sendto, channel, (long)&birth, sizeof birth, MSG_NOSIGNAL);
}

static long must(const char* step, long result) {
  if (result >= 0) return result;
  report_failure(step, result);
  quit();
}

static void handle(int signal, uint64_t handler) {
  enum { has_restorer = 0x04000000 };  // x86-64 insists on one, though the handler never returns
  const uint64_t action[] = {handler, SA_SIGINFO | SA_ONSTACK | SA_NODEFER | SA_RESTART | has_restorer, 0, 0};
  must("handle signals", SYSCALL(rt_sigaction, signal, (long)action, 0, sizeof(uint64_t)));
}

static long confine(struct sock_filter* steps, size_t size, long flags) {
  const struct sock_fprog filter = {size / sizeof *steps, steps};
  return SYSCALL(seccomp, SECCOMP_SET_MODE_FILTER, flags, (long)&filter);
}

static _Noreturn void be_guest_thread(void) {
  const stack_t stack = {(void*)MAYFLY_PROCESS_SIGNAL_STACK, 0, MAYFLY_PROCESS_END - MAYFLY_PROCESS_SIGNAL_STACK};
  const uint64_t none = 0;
  must("set a signal stack", SYSCALL(sigaltstack, (long)&stack));
  must("unblock signals", SYSCALL(rt_sigprocmask, SIG_SETMASK, (long)&none, 0, sizeof none));
  listener =
      must("install a seccomp filter", confine(guest_filter, sizeof guest_filter, SECCOMP_FILTER_FLAG_NEW_LISTENER));
  go_to(MAYFLY_PROCESS_START);
}

static void start_guest_thread(void) {
  long result = SYS_clone;
  __asm__ volatile("syscall; test %%rax, %%rax; jnz 1f; call *%[body]; 1:"
                   : "+a"(result)
                   : "D"(CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD | CLONE_SYSVSEM),
                     "S"(thread_stack + sizeof thread_stack), [body] "b"(be_guest_thread)
                   : "rcx", "r11", "memory");
  must("start a thread", result);
  while (listener == 0) SYSCALL(sched_yield, 0);
}

static void map_system_pages(uint64_t begin, uint64_t end, long protection) {
  must("map the gate", SYSCALL(mmap, (long)begin, (long)(end - begin), protection, MAP_SHARED | MAP_FIXED,
                               MAYFLY_MEMORY_DESCRIPTOR, (long)(begin - MAYFLY_GATE)));
}

// One buffer, and room for a request's descriptors.
struct message {
  struct msghdr header;
  struct iovec data;
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(MAYFLY_REQUEST_DESCRIPTORS * sizeof(int))];
};

static int* prepare(struct message* message, void* data, size_t size, size_t descriptors) {
  message->data = (struct iovec){data, size};
  message->header = (struct msghdr){.msg_iov = &message->data,
                                    .msg_iovlen = 1,
                                    .msg_control = message->control,
                                    .msg_controllen = CMSG_SPACE(descriptors * sizeof(int))};
  struct cmsghdr* rights = (struct cmsghdr*)message->control;
  *rights = (struct cmsghdr){CMSG_LEN(descriptors * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
  return (int*)CMSG_DATA(rights);
}

static void announce_birth(void) {
  static struct mayfly_birth birth;
  static struct message message;
  birth.pid = (int)SYSCALL(getpid, 0);
  int* descriptors = prepare(&message, &birth, sizeof birth, 2);
  descriptors[0] = (int)listener;
  descriptors[1] = (int)must("open a pidfd", SYSCALL(pidfd_open, birth.pid));
  must("send descriptors", SYSCALL(sendmsg, channel, (long)&message.header, MSG_NOSIGNAL));
  for (int i = 0; i < 2; ++i) SYSCALL(close, descriptors[i]);
}

static _Noreturn void be_guest_process(long parent, const int* descriptors) {
  must("follow its parent", SYSCALL(prctl, PR_SET_PDEATHSIG, SIGKILL));
  if (SYSCALL(getppid, 0) != parent) quit();
  SYSCALL(prctl, PR_SET_NAME, (long)"mayfly-guest");
  for (int i = 0; i < MAYFLY_REQUEST_DESCRIPTORS; ++i) {  // each one arrived with a higher number than it gets
    must("arrange descriptors", SYSCALL(dup2, descriptors[i], i));
    SYSCALL(close, descriptors[i]);
    channel = MAYFLY_CHANNEL_DESCRIPTOR;
  }
  map_system_pages(MAYFLY_GATE, MAYFLY_GATE_CLEAN_STATE, PROT_READ | PROT_EXEC);
  map_system_pages(MAYFLY_GATE_CLEAN_STATE, MAYFLY_PROCESS_SIGNAL_STACK, PROT_READ);
  map_system_pages(MAYFLY_PROCESS_SIGNAL_STACK, MAYFLY_PROCESS_END, PROT_READ | PROT_WRITE);
  static const int handled[] = {SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGTRAP, SIGSYS, MAYFLY_STOP_SIGNAL};
  for (size_t i = 0; i < sizeof handled / sizeof *handled; ++i) handle(handled[i], MAYFLY_PROCESS_HANDLER);

  start_guest_thread();
  announce_birth();
  if (confine(agent_filter, sizeof agent_filter, 0) == 0) go_to(MAYFLY_PROCESS_AGENT);
  quit();
}

static void serve_request(void) {
  static struct message message;
  bool is_dumpable = false;
  const int* descriptors = prepare(&message, &is_dumpable, sizeof is_dumpable, MAYFLY_REQUEST_DESCRIPTORS);
  if (SYSCALL(recvmsg, MAYFLY_REQUESTS_DESCRIPTOR, (long)&message.header) <= 0 || message.header.msg_flags != 0) quit();
  SYSCALL(prctl, PR_SET_DUMPABLE, is_dumpable);  // a guest's memory is as hidden from debuggers as its host's
  channel = descriptors[MAYFLY_CHANNEL_DESCRIPTOR];
  const long self = SYSCALL(getpid, 0);
  const long child = SYSCALL(fork, 0);
  if (child == 0) be_guest_process(self, descriptors);
  if (child < 0) report_failure("fork", child);
  for (int i = 0; i < MAYFLY_REQUEST_DESCRIPTORS; ++i) SYSCALL(close, descriptors[i]);
}

static void drop_what_exec_gave(uint64_t initial_stack) {
  const long top = 0x7ffffffff000;
  const long stack_bottom = (long)(initial_stack & ~0xfffUL) - (256 << 10);
  // Where the vDSO is sealed, only the first of these succeeds. The vDSO holds nothing of the host's.
  SYSCALL(munmap, stack_bottom, top - stack_bottom);
  SYSCALL(munmap, MAYFLY_SUPERVISOR_END, top - MAYFLY_SUPERVISOR_END);

  const int first_unwanted = MAYFLY_HOST_PID_DESCRIPTOR + 1;
  if (SYSCALL(close_range, first_unwanted, -1) < 0) quit();
  SYSCALL(chdir, (long)"/");
}

__attribute__((used)) static _Noreturn void supervise(uint64_t initial_stack) {
  drop_what_exec_gave(initial_stack);
  const struct rlimit no_core_files = {0, 0};
  SYSCALL(setrlimit, RLIMIT_CORE, (long)&no_core_files);
  SYSCALL(setpgid, 0, 0);  // what the terminal sends is for the host to act on
  SYSCALL(prctl, PR_SET_NAME, (long)"mayfly-parent");
  if (SYSCALL(prctl, PR_SET_NO_NEW_PRIVS, 1) < 0) quit();
  handle(SIGCHLD, (uint64_t)SIG_IGN);  // so Linux reaps the children

  for (;;) {
    struct pollfd watched[] = {{MAYFLY_REQUESTS_DESCRIPTOR, POLLIN}, {MAYFLY_HOST_PID_DESCRIPTOR, POLLIN}};
    SYSCALL(poll, (long)watched, 2, -1);
    if (watched[1].revents != 0) quit();
    if (watched[0].revents != 0) serve_request();
  }
}

__asm__(".globl start, supervisor_address\n"
        ".set supervisor_address, " EXPANDED(MAYFLY_SUPERVISOR) "\n"
        "start: mov %rsp, %rdi; lea main_stack + 16384(%rip), %rsp; call supervise");

// Linux signals a parent when a child that has called exec ends. So the program is the child of a go-between, which
// never calls exec: that one ends silently, and only a wait that asks for clones can see it. The go-between shares the
// host's memory, so starting it costs the same however large the host is.
#include "base/launch.h"

#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <cstdint>

#include "base/descriptor.h"
#include "base/failure.h"

namespace mayfly::core {
namespace {

struct ResourceLimit {
  int resource;
  rlimit value;
};

/// A Launch as plain data, and what came of it.
struct Plan {
  long host;
  int file;
  const char* path;
  const char* const* arguments;
  const int* descriptors;  // these and `file` are all above the numbers that they will get
  long descriptor_count;
  const ResourceLimit* limits;
  std::size_t limit_count;
  cpu_set_t cores;
  timespec* time_left;  // null for an orphan

  volatile long error;  // a negated errno
  int wait_status;
  bool timed_out;
};

// The code up to `start_go_between` runs in children that share the host's memory and this thread's TLS. So it calls
// nothing, not even a sanitizer.
#ifdef __clang__
#define UNINSTRUMENTED clang::disable_sanitizer_instrumentation, gnu::no_sanitize("address", "thread", "undefined")
#else
#define UNINSTRUMENTED gnu::no_sanitize("address", "thread", "undefined")
#endif
#define ALONE [[gnu::always_inline, UNINSTRUMENTED]] inline

template <class A = long, class B = long, class C = long>
ALONE long raw_syscall(long number, A a = 0, B b = 0, C c = 0, long d = 0, long e = 0) {
  asm volatile("mov %[d], %%r10; mov %[e], %%r8; syscall"
               : "+a"(number)
               : "D"((long)a), "S"((long)b), "d"((long)c), [d] "g"(d), [e] "g"(e)  // NOLINT(*-cast*)
               : "rcx", "r8", "r10", "r11", "memory");
  return number;
}

[[noreturn]] ALONE void quit() {
  raw_syscall(SYS_exit);
  __builtin_unreachable();
}

ALONE long must(Plan& plan, long result) {
  if (result >= 0) return result;
  plan.error = result;
  quit();
}

ALONE void die_with(long parent) {
  raw_syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL);
  if (raw_syscall(SYS_getppid) != parent) quit();
}

ALONE void become_program(Plan& plan) {
  raw_syscall(SYS_sched_setaffinity, 0, sizeof plan.cores, &plan.cores);
  const long count = plan.descriptor_count;
  for (long i = 0; i < count; ++i) must(plan, raw_syscall(SYS_dup2, plan.descriptors[i], i));
  if (plan.file >= 0) must(plan, raw_syscall(SYS_dup3, plan.file, count, O_CLOEXEC));
  must(plan, raw_syscall(SYS_close_range, plan.file >= 0 ? count + 1 : count, ~0U));
  for (std::size_t i = 0; i < plan.limit_count; ++i)
    must(plan, raw_syscall(SYS_setrlimit, plan.limits[i].resource, &plan.limits[i].value));
  must(plan, raw_syscall(SYS_execveat, count, plan.path, plan.arguments, 0, AT_EMPTY_PATH));
}

ALONE void await_program(Plan& plan, long program) {
  raw_syscall(SYS_close_range, 0, ~0U);  // these copies would keep the host's pipes and sockets open
  pollfd ended{static_cast<int>(must(plan, raw_syscall(SYS_pidfd_open, program))), POLLIN, 0};
  plan.timed_out = must(plan, raw_syscall(SYS_ppoll, &ended, 1, plan.time_left)) == 0;
  if (plan.timed_out) raw_syscall(SYS_kill, program, SIGKILL);
  must(plan, raw_syscall(SYS_wait4, program, &plan.wait_status));
}

[[noreturn, UNINSTRUMENTED]] void go_between(Plan& plan) {
  const long self = raw_syscall(SYS_getpid);
  if (plan.time_left) {
    die_with(plan.host);
    static constexpr std::uint64_t default_action[4]{};  // if the host ignores SIGCHLD, there would be no status
    raw_syscall(SYS_rt_sigaction, SIGCHLD, default_action, 0, sizeof(std::uint64_t));
  }
  // The child borrows this stack, and its parent sleeps until it has finished with it.
  const long program = must(plan, raw_syscall(SYS_clone, CLONE_VM | CLONE_VFORK | SIGCHLD));
  if (program == 0) {
    if (plan.time_left) die_with(self);
    become_program(plan);
  } else if (plan.time_left) {
    await_program(plan, program);
  }
  quit();
}

long start_go_between(Plan& plan, const std::byte* stack_top) {
  long result = SYS_clone;
  asm volatile("syscall; test %%rax, %%rax; jnz 1f; mov %[plan], %%rdi; call *%[body]; 1:"
               : "+a"(result)
               : "D"(long{CLONE_VM}), "S"(stack_top), [plan] "d"(&plan), [body] "b"(go_between)
               : "rcx", "r11", "memory");
  return result;
}

void carry_out(Plan& plan) {
  std::vector<std::byte> stack(16 << 10);
  const std::uint64_t all = -1;  // so that no handler runs in a child
  std::uint64_t before = 0;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
  const long child = start_go_between(plan, stack.data() + stack.size());
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, nullptr, sizeof before);
  if (child < 0) plan.error = child;
  // Unlike waitpid this is no cancellation point, so the plan and the stack outlast the child.
  if (child > 0) TEMP_FAILURE_RETRY(syscall(SYS_wait4, child, nullptr, __WCLONE, nullptr));
}

Ending launch_with(const Launch& launch, timespec* time_left) {
  std::vector<Descriptor> copies;
  const auto copy_out_of_the_way = [&](int descriptor) {
    const auto lowest = static_cast<int>(launch.descriptors.size() + 1);
    return copies.emplace_back(check(fcntl(descriptor, F_DUPFD_CLOEXEC, lowest), "copy a descriptor")).get();
  };
  std::vector<int> descriptors(launch.descriptors.size());
  std::ranges::transform(launch.descriptors, descriptors.begin(), copy_out_of_the_way);

  std::vector<const char*> arguments(launch.arguments.size() + 1);
  std::ranges::transform(launch.arguments, arguments.begin(), [](const std::string& word) { return word.c_str(); });

  std::vector<ResourceLimit> limits;
  for (const auto [resource, most] : launch.limits) {
    rlimit own{};
    check(getrlimit(resource, &own), "read a resource limit");
    limits.push_back({resource, {std::min(most, own.rlim_cur), std::min(most, own.rlim_cur)}});
  }

  Plan plan{.host = getpid(),
            .file = launch.path.empty() ? copy_out_of_the_way(launch.file) : -1,
            .path = launch.path.c_str(),
            .arguments = arguments.data(),
            .descriptors = descriptors.data(),
            .descriptor_count = std::ssize(descriptors),
            .limits = limits.data(),
            .limit_count = limits.size(),
            .time_left = time_left,
            .wait_status = SIGKILL};  // which is the program's end if the go-between is killed
  sched_getaffinity(getpid(), sizeof plan.cores, &plan.cores);  // not this thread's, which may be pinned
  carry_out(plan);
  if (plan.error < 0) fail_system(formatted("start {}", launch.purpose), static_cast<int>(-plan.error));
  return {plan.wait_status, plan.timed_out};
}

}  // namespace

void launch_orphan(const Launch& launch) { launch_with(launch, nullptr); }

Ending launch_and_wait(const Launch& launch, std::chrono::nanoseconds timeout) {
  const auto [seconds, nanoseconds] = std::div(std::max<std::int64_t>(timeout.count(), 0), std::nano::den);
  timespec time_left{seconds, nanoseconds};
  return launch_with(launch, &time_left);
}

}  // namespace mayfly::core

#include "vm/process/supervisor.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>
#include <memory>

#include "base/embedded.h"
#include "base/failure.h"
#include "base/fork.h"
#include "base/memory_file.h"

namespace mayfly::core::process {
namespace {

// The code up to `start_supervisor` runs in children that share the host's memory and this thread's stack and TLS.
// So it calls nothing, not even a sanitizer.
#define ALONE [[gnu::always_inline, gnu::no_sanitize("address", "thread", "undefined")]] inline

ALONE long raw_syscall(long number, long a = 0, long b = 0, long c = 0, long d = 0, long e = 0) {
  asm volatile("mov %[d], %%r10; mov %[e], %%r8; syscall"
               : "+a"(number)
               : "D"(a), "S"(b), "d"(c), [d] "g"(d), [e] "g"(e)
               : "rcx", "r8", "r10", "r11", "memory");
  return number;
}

struct Launch {
  int program, requests, host_pid;  // all above the numbers that the supervisor wants
  const char* const* arguments;
  const cpu_set_t* cores;
  volatile long result;
};

/// The supervisor is the child of a child that at once exits. That one sends no signal when it does, and only a wait
/// that asks for clones can see it. Each parent sleeps until its child has finished with the stack.
[[gnu::noinline, gnu::no_sanitize("address", "thread", "undefined")]] void launch_orphan(Launch& launch) {
  constexpr long borrow_memory = CLONE_VM | CLONE_VFORK;
  const long child = raw_syscall(SYS_clone, borrow_memory);
  if (child < 0) launch.result = child;
  if (child > 0) raw_syscall(SYS_wait4, child, 0, __WCLONE);
  if (child != 0) return;

  const long grandchild = raw_syscall(SYS_clone, borrow_memory);
  if (grandchild < 0) launch.result = grandchild;
  if (grandchild == 0) {
    raw_syscall(SYS_sched_setaffinity, 0, sizeof *launch.cores, reinterpret_cast<long>(launch.cores));
    raw_syscall(SYS_dup2, launch.requests, MAYFLY_REQUESTS_DESCRIPTOR);
    raw_syscall(SYS_dup2, launch.host_pid, MAYFLY_HOST_PID_DESCRIPTOR);
    launch.result = raw_syscall(SYS_execveat, launch.program, reinterpret_cast<long>(""),
                                reinterpret_cast<long>(launch.arguments), 0, AT_EMPTY_PATH);
  }
  raw_syscall(SYS_exit);
  __builtin_unreachable();
}

Descriptor above_standard_streams(const Descriptor& descriptor) {
  return Descriptor(check(fcntl(descriptor.get(), F_DUPFD_CLOEXEC, 3), "copy a descriptor"));
}

/// Gives the socket on which it takes requests.
Descriptor start_supervisor() {
  const Descriptor file = create_memory_file("mayfly-parent", 0);
  write_at(file, embedded::supervisor(), 0);
  seal(file);
  auto [ours, theirs] = socket_pair();
  const Descriptor self(check(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)), "open a pidfd"));
  const std::array copies{above_standard_streams(file), above_standard_streams(theirs), above_standard_streams(self)};

  cpu_set_t cores{};  // the main thread's, since this one may be pinned
  sched_getaffinity(getpid(), sizeof cores, &cores);
  const std::array<const char*, 2> arguments{"mayfly-parent"};
  Launch launch{copies[0].get(), copies[1].get(), copies[2].get(), arguments.data(), &cores, 0};

  const std::uint64_t all = -1;  // so that no handler runs in a child
  std::uint64_t before = 0;
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, &before, sizeof all);
  launch_orphan(launch);
  syscall(SYS_rt_sigprocmask, SIG_SETMASK, &before, nullptr, sizeof before);
  if (launch.result < 0) fail_system("start the guests' supervisor", static_cast<int>(-launch.result));
  return std::move(ours);
}

/// This process's supervisor. One that has `died` is replaced.
std::shared_ptr<const Descriptor> supervisor(const std::shared_ptr<const Descriptor>& died) {
  struct Current {
    std::shared_ptr<const Descriptor> requests;
    Birthplace birthplace;
  };
  const std::scoped_lock lock(process_mutex());
  static auto* const current = new Current;  // never destroyed: calls may outlast main
  if (!current->requests || current->requests == died || !current->birthplace.is_here())
    *current = {std::make_shared<const Descriptor>(start_supervisor())};
  return current->requests;
}

bool send_request(const Descriptor& requests, const std::array<int, MAYFLY_REQUEST_DESCRIPTORS>& descriptors) {
  bool is_dumpable = prctl(PR_GET_DUMPABLE) == 1;
  iovec data{&is_dumpable, sizeof is_dumpable};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof descriptors)> control{};
  const msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  *rights = {CMSG_LEN(sizeof descriptors), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), descriptors.data(), sizeof descriptors);
  return TEMP_FAILURE_RETRY(sendmsg(requests.get(), &message, MSG_NOSIGNAL)) >= 0;
}

}  // namespace

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "create a socket pair");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void request_process(const std::array<int, MAYFLY_REQUEST_DESCRIPTORS>& descriptors) {
  const auto first = supervisor(nullptr);
  if (send_request(*first, descriptors)) return;
  if ((errno != EPIPE && errno != ECONNRESET) || !send_request(*supervisor(first), descriptors))
    fail_system("reach the guests' supervisor");
}

}  // namespace mayfly::core::process

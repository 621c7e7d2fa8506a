#include "vm/kvm/kick.h"

#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdint>
#include <thread>
#include <utility>

#include "base/failure.h"
#include "base/fork.h"

namespace mayfly::core::kvm {
namespace {

constexpr int kick_signal = __SIGRTMIN + 1;

bool is_handled() {
  std::array<std::uintptr_t, 4> action{};  // the kernel's struct sigaction, which starts with the handler
  syscall(SYS_rt_sigaction, kick_signal, nullptr, action.data(), sizeof(std::uint64_t));
  return action[0] > reinterpret_cast<std::uintptr_t>(SIG_IGN);
}

pid_t this_thread() {
  thread_local std::pair<Birthplace, pid_t> known;
  if (known.second == 0 || !known.first.is_here()) known = {Birthplace(), gettid()};
  return known.second;
}

}  // namespace

Kicker::Kicker() {
  if (!is_handled()) std::thread([] {}).join();  // glibc installs the handler along with a program's second thread
  if (!is_handled()) fail(Status::unavailable, "cannot stop guests: the C library does not handle signal 33");
}

void Kicker::kick() {
  pid_t thread = target_;
  if (thread <= nobody || !target_.compare_exchange_strong(thread, sending)) return;
  siginfo_t info{};
  info.si_code = SI_QUEUE;
  // This fails only while the user's queue of signals is full. The watchdog tries again.
  target_ = syscall(SYS_rt_tgsigqueueinfo, getpid(), thread, kick_signal, &info) == 0 ? pid_t{sent} : thread;
}

Kicker::Target::Target(Kicker& kicker) : kicker_(kicker), thread_(this_thread()) { kicker_.target_ = thread_; }

Kicker::Target::~Target() {
  for (pid_t expected = thread_; !kicker_.target_.compare_exchange_strong(expected, nobody);) {
    // Any syscall takes delivery of a kick that is still on its way, which would otherwise interrupt one of the host's.
    std::this_thread::yield();
    if (expected == sending) expected = thread_;
  }
}

}  // namespace mayfly::core::kvm

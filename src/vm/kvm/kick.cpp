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
  const std::scoped_lock lock(mutex_);
  if (target_ == 0 || sent_) return;
  siginfo_t info{};
  info.si_code = SI_QUEUE;
  sent_ = syscall(SYS_rt_tgsigqueueinfo, getpid(), target_, kick_signal, &info) == 0;
}

Kicker::Target::Target(Kicker& kicker) : kicker_(kicker) {
  const std::scoped_lock lock(kicker_.mutex_);
  kicker_.target_ = this_thread();
}

Kicker::Target::~Target() {
  const std::scoped_lock lock(kicker_.mutex_);
  kicker_.target_ = 0;
  // Any syscall takes delivery of a kick that is still on its way, which would otherwise interrupt one of the host's.
  if (std::exchange(kicker_.sent_, false)) syscall(SYS_gettid);
}

}  // namespace mayfly::core::kvm

#include "syscall/signals.h"

#include <bit>
#include <csignal>
#include <cstring>

#include "syscall/row.h"

namespace mayfly::core::sys {
namespace {

constexpr int last_signal = 64;
constexpr std::uint64_t default_action = 0;
constexpr std::uint64_t ignore_action = 1;

constexpr std::uint64_t bit(int signal) { return std::uint64_t{1} << (signal - 1); }

constexpr std::uint64_t unblockable = bit(SIGKILL) | bit(SIGSTOP);
// Nothing could continue a stopped guest, so the signals that stop a process are among these.
constexpr std::uint64_t ignored_by_default = bit(SIGCHLD) | bit(SIGCONT) | bit(SIGURG) | bit(SIGWINCH) | bit(SIGSTOP) |
                                             bit(SIGTSTP) | bit(SIGTTIN) | bit(SIGTTOU);

SignalAction action_for(const Signals& signals, int signal) {
  const auto found = signals.actions.find(signal);
  return found == signals.actions.end() ? SignalAction{} : found->second;
}

[[noreturn]] void die_of(int signal) {
  const char* name = sigabbrev_np(signal);
  Error error{Status::fault,
              "the guest was killed by " + (name ? formatted("SIG{}", name) : formatted("signal {}", signal)),
              Fault{FaultKind::killed}};
  if (signal == SIGABRT) error = {Status::fault, "the guest aborted", Fault{FaultKind::abort}};
  error.signal = signal;
  throw Failure(std::move(error));
}

void deliver_pending(Signals& signals) {
  while (const std::uint64_t due = signals.pending & ~signals.blocked) {
    const int signal = std::countr_zero(due) + 1;
    signals.pending &= ~bit(signal);
    const std::uint64_t handler = action_for(signals, signal).handler;
    if (handler == ignore_action || (handler == default_action && (bit(signal) & ignored_by_default))) continue;
    if (handler == default_action || signal == SIGABRT) die_of(signal);
    forbid("running a signal handler", ENOSYS);
  }
}

Reply sys_rt_sigaction(Request& request, int signal, GuestAddress wanted, GuestAddress previous, Size mask_size) {
  require(mask_size == sizeof(std::uint64_t) && signal >= 1 && signal <= last_signal, EINVAL);
  Signals& signals = request.process.signals;
  const SignalAction before = action_for(signals, signal);
  if (raw(wanted) != 0) {
    auto action = request.memory.load<SignalAction>(wanted);
    require((bit(signal) & unblockable) == 0, EINVAL);
    action.mask &= ~unblockable;
    signals.actions[signal] = action;
    if (action.handler == ignore_action) signals.pending &= ~bit(signal);
  }
  request.store_if_asked(previous, before);
  return 0;
}

Reply sys_rt_sigprocmask(Request& request, int how, GuestAddress wanted, GuestAddress previous, Size mask_size) {
  require(mask_size == sizeof(std::uint64_t), EINVAL);
  Signals& signals = request.process.signals;
  const std::uint64_t before = signals.blocked;
  if (raw(wanted) != 0) {
    const std::uint64_t mask = request.memory.load<std::uint64_t>(wanted) & ~unblockable;
    require(how == SIG_BLOCK || how == SIG_UNBLOCK || how == SIG_SETMASK, EINVAL);
    const std::uint64_t kept = how == SIG_SETMASK ? 0 : before;
    signals.blocked = how == SIG_UNBLOCK ? kept & ~mask : kept | mask;
  }
  request.store_if_asked(previous, before);
  deliver_pending(signals);
  return 0;
}

Reply sys_rt_sigpending(Request& request, GuestAddress into, Size mask_size) {
  require(mask_size == sizeof(std::uint64_t), EINVAL);
  request.memory.store(into, request.process.signals.pending);
  return 0;
}

Reply sys_sigaltstack(Request& request, GuestAddress, GuestAddress previous) {
  request.store_if_asked(previous, std::array<std::uint64_t, 3>{0, SS_DISABLE, 0});
  return 0;
}

Reply sys_tkill(Request& request, int thread, int signal) {
  require(signal >= 0 && signal <= last_signal, EINVAL);
  require(thread == request.process.id(), ESRCH);
  if (signal != 0) request.process.signals.pending |= bit(signal);
  deliver_pending(request.process.signals);
  return 0;
}

Reply sys_kill(Request& request, int process, int signal) {
  const int self = request.process.id();
  return sys_tkill(request, process == 0 || process == -self ? self : process, signal);
}

// The thread's id is not compared, since libc may have cached it before the snapshot.
Reply sys_tgkill(Request& request, int process, int, int signal) { return sys_tkill(request, process, signal); }

Reply sys_pause(Request& request) { return request.wait({}, std::nullopt); }

constexpr Row rows[] = {
    row<sys_rt_sigaction>(SYS_rt_sigaction, Right::none, "A handler is recorded, but never runs."),
    row<sys_rt_sigprocmask>(SYS_rt_sigprocmask),
    row<sys_rt_sigpending>(SYS_rt_sigpending),
    row<sys_sigaltstack>(SYS_sigaltstack, Right::none, "Has no effect."),
    row<sys_kill>(SYS_kill, Right::none, "Reaches only the guest. Denied if a handler would have to run."),
    row<sys_tkill>(SYS_tkill, Right::none, "As `kill`."),
    row<sys_tgkill>(SYS_tgkill, Right::none, "As `kill`."),
    row<sys_pause>(SYS_pause, Right::none, "Lasts until a deadline or a cancel."),
};

}  // namespace

void raise_broken_pipe(Signals& signals) {
  // As across exec, a guest that has made no choice ignores the signal if its host does.
  struct sigaction in_host{};
  sigaction(SIGPIPE, nullptr, &in_host);
  if (!signals.actions.contains(SIGPIPE) && in_host.sa_handler != SIG_DFL) return;
  if (action_for(signals, SIGPIPE).handler != default_action) return;
  signals.pending |= bit(SIGPIPE);
  deliver_pending(signals);
}

constexpr Section signal_section{"Signals", rows};

}  // namespace mayfly::core::sys

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include <atomic>
#include <map>
#include <thread>

#include "base/descriptor.h"
#include "support/guests.h"

using namespace mayfly;
using namespace mayfly::test;
using namespace std::chrono_literals;

namespace {

/// Runs `prepare` and then `work` on a new thread, and counts the syscalls of the second, by number.
std::map<int, int> syscalls_of(const std::function<void()>& prepare, const std::function<void()>& work) {
  std::atomic<long> listener = 0;
  std::atomic<bool> done = false;
  const std::jthread worker([&] {
    prepare();
    sock_filter notify = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
    const sock_fprog filter{1, &notify};
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER, &filter);
    work();
    done = true;
  });
  while (listener == 0) std::this_thread::yield();
  const core::Descriptor notifications(static_cast<int>(listener));
  REQUIRE(notifications);

  std::map<int, int> counts;
  for (pollfd waiting{notifications.get(), POLLIN}; poll(&waiting, 1, -1) != 1 || !(waiting.revents & POLLHUP);) {
    seccomp_notif request{};
    if (ioctl(notifications.get(), SECCOMP_IOCTL_NOTIF_RECV, &request) != 0) continue;
    counts[request.data.nr] += done ? 0 : 1;
    seccomp_notif_resp answer{.id = request.id, .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE};
    ioctl(notifications.get(), SECCOMP_IOCTL_NOTIF_SEND, &answer);
  }
  return counts;
}

}  // namespace

TEST_CASE("a call with a deadline and a way to cancel it makes no syscall but those that run the guest") {
  constexpr int calls = 200;
  const Snapshot guest = start("faults");
  const std::stop_source source;
  std::atomic<int> wrong = 0;
  auto work = [&] {
    for (int i = 0; i < calls; ++i)
      wrong += guest.call<int>({.timeout = 10s, .stop = source.get_token()}, "answer") != 42;
  };
  std::map<int, int> counts = syscalls_of(work, work);
  CHECK(wrong == 0);

  const bool on_kvm = value_of(backend()).backend == Backend::kvm;
  CHECK(counts[SYS_ioctl] == (on_kvm ? calls : 2 * calls));
  CHECK(counts[SYS_poll] == (on_kvm ? 0 : calls));
  // A lock can be contended now and then. Where the kernel has no quick clock, reading that is a syscall too.
  for (const auto& [number, count] : counts)
    if (number != SYS_ioctl && number != SYS_poll && number != SYS_clock_gettime) CHECK(count < calls / 4);
}

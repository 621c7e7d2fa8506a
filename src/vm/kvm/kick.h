#pragma once

#include <sys/types.h>

#include <atomic>

namespace mayfly::core::kvm {

/// Brings a thread out of KVM_RUN, which only a signal can do.
///
/// The signal is the one that glibc keeps for setuid (nptl(7)). A program can neither block nor handle it, so no mask
/// or handler of the host's needs changing, and none can lose a kick. glibc's handler does nothing when the signal
/// comes from sigqueue.
class Kicker {
 public:
  /// While one of these lives, kicks go to the thread that made it. None arrives later.
  class Target {
   public:
    explicit Target(Kicker& kicker);
    Target(const Target&) = delete;
    Target& operator=(const Target&) = delete;
    ~Target();

   private:
    Kicker& kicker_;
    pid_t thread_;
  };

  Kicker();
  void kick();

 private:
  enum : pid_t { nobody = 0, sending = -1, sent = -2 };

  std::atomic<pid_t> target_ = nobody;  // a thread, or one of those
};

}  // namespace mayfly::core::kvm

#pragma once

#include <sys/types.h>

#include <mutex>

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
  };

  Kicker();
  void kick();

 private:
  std::mutex mutex_;
  pid_t target_ = 0;
  bool sent_ = false;
};

}  // namespace mayfly::core::kvm

#pragma once

#include <linux/seccomp.h>

#include <cstddef>
#include <ctime>
#include <optional>
#include <span>

#include "base/descriptor.h"
#include "base/fork.h"
#include "process.h"

namespace mayfly::core::process {

/// One confined process. It holds no state that matters between calls, so it can always be replaced.
///
/// Whenever its guest is not running, Linux holds that thread in the doorbell syscall, and has told the host the
/// address at which it will go on. So the host never takes a guest's word that it has stopped.
class Child {
 public:
  /// The child has died. Any member may throw this.
  struct Gone {};

  /// `orders` is the host's view of the agent's page.
  Child(int memory, int snapshot, std::span<mayfly_order> orders);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Takes effect before the guest next runs.
  void order(const mayfly_order& mapping);

  /// Lets the guest go on from the doorbell.
  void resume();
  /// Waits for the doorbell. Gives nothing if `wake` becomes readable first.
  std::optional<seccomp_data> wait(int wake);
  void interrupt();

  clockid_t cpu_clock() const { return cpu_clock_; }

 private:
  void await_birth();
  void await_agent();
  void flush_orders();

  Birthplace birthplace_;
  Descriptor channel_;
  Descriptor doorbell_;
  Descriptor pid_;
  clockid_t cpu_clock_{};
  std::span<mayfly_order> orders_;
  std::size_t orders_given_ = 0;
  std::uint64_t waiting_ring_ = 0;  // Linux's name for the ring that awaits an answer
};

}  // namespace mayfly::core::process

#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <thread>

#include "base/fork.h"
#include "call/snapshot.h"

namespace mayfly::core {

/// A guest that keeps its state. Callers take turns. It takes a shell at its first call, and gives it back on a reset.
class Instance {
 public:
  explicit Instance(std::shared_ptr<const Snapshot> origin) : origin_(std::move(origin)) {}

  /// If the guest has run when the call fails, its state goes back to the snapshot, and the error says so.
  void call(const CallOptions& options, const CallBody& body);
  std::shared_ptr<const Snapshot> snapshot();
  void reset();

  const Program& program() const { return *origin_->program(); }

 private:
  class Turn;

  void recover_from_fork();

  std::shared_ptr<const Snapshot> origin_;
  pool::Lease shell_;
  std::timed_mutex turn_;
  std::atomic<std::thread::id> caller_;
  Birthplace birthplace_;  // under the process mutex
};

}  // namespace mayfly::core

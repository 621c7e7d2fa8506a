#pragma once

#include <memory>

#include "call/snapshot.h"
#include "call/turns.h"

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
  std::shared_ptr<const Snapshot> origin_;
  pool::Lease shell_;
  Turns turns_;
};

}  // namespace mayfly::core

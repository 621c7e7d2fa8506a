#pragma once

#include <memory>

#include "call/call.h"
#include "call/pool.h"
#include "call/program.h"

namespace mayfly::core {

/// A saved guest of some program, and the source of shells for it.
class Snapshot {
 public:
  enum class Stage { loaded, serving };

  /// Runs the image's start-up, and saves the guest when it is ready for calls.
  static std::shared_ptr<const Snapshot> start(std::shared_ptr<const Image> image, Options options);

  Snapshot(std::shared_ptr<const Program> program, SavedGuest guest, Stage stage);

  /// One call, in fresh state.
  void call(const CallOptions& options, const CallBody& body) const;
  void warm(std::size_t shells) const;

  const std::shared_ptr<const Program>& program() const { return program_; }
  pool::Lease lease(const Deadline& deadline) const { return shells_.lease(deadline); }
  /// Performs a call on a shell of this snapshot, after the guest's start-up if that has yet to run.
  void perform(Call& call, const CallBody& body) const;

 private:
  std::shared_ptr<const Program> program_;
  pool::Customer shells_;
  Stage stage_;
};

/// Runs an image as a whole program, and gives its exit status.
int run_program(std::shared_ptr<const Image> image, Options options, const CallOptions& call_options);

}  // namespace mayfly::core

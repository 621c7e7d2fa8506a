#include "call/instance.h"

namespace mayfly::core {

void Instance::call(const CallOptions& options, const CallBody& body) {
  const Deadline deadline(program().options().limits, options);
  const auto turn = turns_.take(deadline, "instance");
  if (shell_ && !shell_->is_usable()) {
    shell_ = nullptr;
    fail(Status::state_lost, "the instance's state stayed behind when the host forked; it is now that of its snapshot");
  }
  if (options.stop.stop_requested()) fail(Status::cancelled, "the call was cancelled");
  if (!shell_) shell_ = origin_->lease(deadline);

  Call call(program(), *shell_, options, deadline);
  try {
    origin_->perform(call, [&](Call&) {
      body(call);
      call.release_reserved();
    });
  } catch (Failure& failure) {
    if (!call.has_entered() && !call.is_first() && shell_->is_usable()) {
      call.release_reserved();
      throw;
    }
    shell_ = nullptr;
    failure.error.message += "; the kept state was reset to the snapshot";
    throw;
  } catch (...) {
    shell_ = nullptr;
    throw;
  }
}

std::shared_ptr<const Snapshot> Instance::snapshot() {
  // Saving changes nothing in the shell, so a failure to save must not count as the call's, which would cost the state.
  Result<std::shared_ptr<const Snapshot>> saved;
  call({}, [&](Call& call) {
    saved = guarded(
        [&] { return std::make_shared<const Snapshot>(origin_->program(), call.save(), Snapshot::Stage::serving); });
  });
  if (!saved) throw Failure(std::move(saved.error()));
  return *saved;
}

void Instance::reset() {
  const auto turn = turns_.take(Deadline(Limits(), {}), "instance");
  shell_ = nullptr;
}

}  // namespace mayfly::core

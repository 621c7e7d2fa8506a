#include "call/instance.h"

namespace mayfly::core {

/// The right to use the instance.
class Instance::Turn {
 public:
  Turn(Instance& instance, const Deadline& deadline) : instance_(instance) {
    using namespace std::chrono_literals;
    instance_.recover_from_fork();
    if (instance_.caller_ == std::this_thread::get_id())
      fail(Status::bad_argument, "a host function cannot use the instance whose call it serves");
    // On the system clock, because ThreadSanitizer does not see a lock that waits on another.
    while (!instance_.turn_.try_lock() && !instance_.turn_.try_lock_until(std::chrono::system_clock::now() + 1ms))
      deadline.check_while_queued();
    instance_.caller_ = std::this_thread::get_id();
  }
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;
  ~Turn() {
    instance_.caller_ = std::thread::id();
    instance_.turn_.unlock();
  }

 private:
  Instance& instance_;
};

// A thread that did not come along may have had the turn.
void Instance::recover_from_fork() {
  const std::scoped_lock lock(process_mutex());
  if (birthplace_.is_here() || caller_ == std::this_thread::get_id()) return;
  birthplace_ = Birthplace();
  caller_ = std::thread::id();
  std::construct_at(&turn_);
}

void Instance::call(const CallOptions& options, const CallBody& body) {
  const Deadline deadline(program().options().limits, options);
  const Turn turn(*this, deadline);
  if (shell_ && !shell_->is_usable()) {
    shell_.reset();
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
    shell_.reset();
    failure.error.message += "; the kept state was reset to the snapshot";
    throw;
  } catch (...) {
    shell_.reset();
    throw;
  }
}

std::shared_ptr<const Snapshot> Instance::snapshot() {
  std::shared_ptr<const Snapshot> saved;
  call({}, [&](Call& call) {
    saved = std::make_shared<const Snapshot>(origin_->program(), call.save(), Snapshot::Stage::serving);
  });
  return saved;
}

void Instance::reset() {
  const Turn turn(*this, Deadline(Limits(), {}));
  shell_.reset();
}

}  // namespace mayfly::core

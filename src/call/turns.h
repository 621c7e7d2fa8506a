#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "base/fork.h"
#include "call/deadline.h"

namespace mayfly::core {

/// A lock for something that takes one call at a time. It knows its holder, heeds a deadline, and survives fork.
class Turns {
 public:
  using Turn = std::unique_lock<Turns>;

  /// Waits as long as the deadline allows. `what` completes "a host function cannot use the ... whose call it serves".
  Turn take(const Deadline& deadline, const char* what);
  /// Waits no longer than `patience`, and not at all if this thread has the turn. The turn may come back empty.
  Turn try_take(Duration patience = {});

  bool is_held_here() const { return holder_ == std::this_thread::get_id(); }
  void unlock();

 private:
  void recover_from_fork();

  std::timed_mutex mutex_;
  std::atomic<std::thread::id> holder_;
  std::atomic<Birthplace> birthplace_;
};

}  // namespace mayfly::core

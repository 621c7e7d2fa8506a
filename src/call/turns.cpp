#include "call/turns.h"

namespace mayfly::core {

// A thread that stayed in the parent may have had the turn.
void Turns::recover_from_fork() {
  const std::scoped_lock lock(process_mutex());
  if (birthplace_.load().is_here()) return;
  if (holder_ != thread_that_forked()) {
    holder_ = std::thread::id();
    std::construct_at(&mutex_);
  }
  birthplace_ = Birthplace();
}

Turns::Turn Turns::try_take(Duration patience) {
  if (!birthplace_.load().is_here()) recover_from_fork();
  if (is_held_here()) return {};
  // On the system clock, because ThreadSanitizer does not see a lock that waits on another.
  if (!mutex_.try_lock() &&
      (patience <= Duration() || !mutex_.try_lock_until(std::chrono::system_clock::now() + patience)))
    return {};
  holder_.store(std::this_thread::get_id(), std::memory_order_relaxed);
  return {*this, std::adopt_lock};
}

Turns::Turn Turns::take(const Deadline& deadline, const char* what) {
  for (;;) {
    if (Turn turn = try_take(std::chrono::milliseconds(1))) return turn;
    if (is_held_here()) fail(Status::bad_argument, "a host function cannot use the {} whose call it serves", what);
    deadline.check_while_queued();
  }
}

void Turns::unlock() {
  holder_.store(std::thread::id(), std::memory_order_relaxed);
  mutex_.unlock();
}

}  // namespace mayfly::core

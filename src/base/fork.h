// A VM belongs to the process that made it, and a forked child has only one of its parent's threads.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <thread>

namespace mayfly::core {

/// Remembers which process made an object.
class Birthplace {
 public:
  /// False in a forked child, for an object that it inherited.
  bool is_here() const { return forks_then_ == forks_.load(std::memory_order_relaxed); }

 private:
  friend void note_fork();

  static inline std::atomic<std::uint64_t> forks_ = 0;
  std::uint64_t forks_then_ = forks_.load(std::memory_order_relaxed);
};

/// In a forked child, the one thread that came from the parent. New threads may get the ids of the others.
std::thread::id thread_that_forked();

/// The one lock over the library's process-wide state. It is held across fork, so a child finds that state whole.
/// Hold it briefly, and destroy nothing large under it.
std::mutex& process_mutex();

}  // namespace mayfly::core

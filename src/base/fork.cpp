#include "base/fork.h"

#include <pthread.h>

#include <atomic>

#include "base/failure.h"

namespace mayfly::core {
namespace {

constinit std::atomic<std::uint64_t> forks = 0;
constinit std::mutex mutex;

void watch_forks() {
  [[maybe_unused]] static const bool watching = [] {
    auto in_child = [] {
      ++forks;
      mutex.unlock();
    };
    const int error = pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); }, in_child);
    if (error != 0) fail_system("register fork handlers", error);
    return true;
  }();
}

}  // namespace

Birthplace::Birthplace() : forks_(forks.load(std::memory_order_relaxed)) { watch_forks(); }

bool Birthplace::is_here() const { return forks_ == forks.load(std::memory_order_relaxed); }

std::mutex& process_mutex() {
  watch_forks();
  return mutex;
}

}  // namespace mayfly::core

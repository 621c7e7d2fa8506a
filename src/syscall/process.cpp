#include "syscall/process.h"

#include <unistd.h>

#include <atomic>

namespace mayfly::core::sys {

int Process::id() {
  // Ids lie above any that Linux gives out, and below 2^28, since the id of a CPU clock holds one.
  constexpr std::uint64_t first = 1 << 22;
  constexpr std::uint64_t count = (1 << 28) - first;
  constexpr std::uint64_t spread = 163'314'611;  // near count over the golden ratio, and coprime to it
  static std::atomic<std::uint64_t> issued;
  if (id_ == 0) id_ = static_cast<int>(first + (static_cast<std::uint64_t>(getpid()) * spread + issued++) % count);
  return id_;
}

std::chrono::nanoseconds Process::cpu_time() const {
  return call.running_since ? earlier_cpu_time + (CallTally::Clock::now() - *call.running_since) : earlier_cpu_time;
}

}  // namespace mayfly::core::sys

#include "call/guest_clock.h"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cmath>

namespace mayfly::core {
namespace {

constexpr double calibration_nanoseconds = 1e6;
constexpr double most_calibration_error = 1.0 / 4096;
constexpr double allowance_for_ntp = 1.0 / 2048;
constexpr std::uint64_t valid_ticks = 1 << 28;  // about a tenth of a second

std::uint64_t ticks() {
  __builtin_ia32_lfence();
  return __builtin_ia32_rdtsc();
}

template <class Source>
std::uint64_t nanoseconds() {
  return std::chrono::nanoseconds(Source::now().time_since_epoch()).count();
}

/// A reading of the clock, taken at some tick between two others.
struct Sample {
  std::uint64_t ticks_before = ticks();
  std::uint64_t time = nanoseconds<std::chrono::steady_clock>();
  std::uint64_t ticks_after = ticks();
};

/// The first reading is slow, with its page faults, and any may be interrupted.
Sample best_sample() noexcept {
  return std::ranges::min({Sample(), Sample(), Sample()}, {},
                          [](const Sample& sample) { return sample.ticks_after - sample.ticks_before; });
}

const Sample at_start_up = best_sample();
constinit std::atomic<std::uint64_t> known_scale = 0;

/// Nanoseconds a tick, times 2^32, or zero until that is known well enough.
std::uint64_t scale() {
  if (const std::uint64_t known = known_scale.load(std::memory_order_relaxed)) return known;
  const Sample now = best_sample();
  const auto elapsed = static_cast<double>(now.time - at_start_up.time);
  const auto most_ticks = static_cast<double>(now.ticks_after - at_start_up.ticks_before);
  const auto least_ticks = static_cast<double>(now.ticks_before - at_start_up.ticks_after);
  if (at_start_up.time == 0 || elapsed < calibration_nanoseconds ||
      least_ticks / most_ticks < 1 - most_calibration_error)
    return 0;
  return known_scale = static_cast<std::uint64_t>(std::ldexp(elapsed / most_ticks * (1 - allowance_for_ntp), 32));
}

}  // namespace

mayfly_clock read_clock() {
  mayfly_clock clock{.scale = scale(),
                     .monotonic = nanoseconds<std::chrono::steady_clock>(),
                     .realtime = nanoseconds<std::chrono::system_clock>()};
  clock.ticks = ticks();
  clock.valid_ticks = clock.scale == 0 ? 0 : valid_ticks;
  return clock;
}

}  // namespace mayfly::core

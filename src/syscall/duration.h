#pragma once

#include <algorithm>
#include <chrono>
#include <ctime>
#include <optional>

#include "syscall/errors.h"

namespace mayfly::core::sys {

/// Nothing means no limit.
using Timeout = std::optional<std::chrono::nanoseconds>;

/// Throws EINVAL where Linux would. Stops at two centuries, so that sums cannot overflow.
inline std::chrono::nanoseconds to_duration(timespec time) {
  using namespace std::chrono;
  require(time.tv_sec >= 0 && time.tv_nsec >= 0 && time.tv_nsec < std::nano::den, EINVAL);
  return std::min<seconds>(seconds(time.tv_sec), years(200)) + nanoseconds(time.tv_nsec);
}

inline std::chrono::nanoseconds host_time(clockid_t clock) {
  timespec now{};
  must(clock_gettime(clock, &now));
  return to_duration(now);
}

inline timespec to_timespec(std::chrono::nanoseconds time) {
  return {time.count() / std::nano::den, time.count() % std::nano::den};
}

inline timeval to_timeval(std::chrono::nanoseconds time) {
  const timespec exact = to_timespec(time);
  return {exact.tv_sec, exact.tv_nsec / 1000};
}

}  // namespace mayfly::core::sys

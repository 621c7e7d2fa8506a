#pragma once

#include <chrono>
#include <stop_token>

#include <mayfly/options.hpp>

#include "base/failure.h"

namespace mayfly::core {

using Clock = std::chrono::steady_clock;

/// Saturates, so that `forever` stays so.
inline Clock::time_point after(Clock::time_point start, Duration length) {
  return start + std::min(length, Clock::time_point::max() - start);
}

/// All that can end one call early. It starts when the call is made, so the wall clock covers any queueing.
struct Deadline {
  /// Takes the limits of a native guest or of a tenant.
  Deadline(const auto& limits, const CallOptions& options)
      : cpu_time(std::max(options.cpu_time.value_or(limits.cpu_time), Duration())),
        timeout(std::max(options.timeout.value_or(limits.timeout), Duration())),
        end(timeout == forever ? Clock::time_point::max() : after(Clock::now(), timeout)),
        stop(options.stop) {}

  /// For a call that is waiting its turn.
  void check_while_queued() const {
    if (stop.stop_requested()) fail(Status::cancelled, "the call was cancelled");
    if (Clock::now() >= end)
      fail(Status::timeout, "the call passed its deadline of {} while it waited its turn", duration_text(timeout));
  }

  Duration cpu_time;
  Duration timeout;
  Clock::time_point end;
  std::stop_token stop;
};

}  // namespace mayfly::core

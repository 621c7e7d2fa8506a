#pragma once

#include <any>
#include <chrono>
#include <cstddef>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <mayfly/host_function.hpp>
#include <mayfly/policy.hpp>

namespace mayfly {

using Duration = std::chrono::nanoseconds;
inline constexpr Duration forever = Duration::max();

/// Time limits hold for each call, and for start-up.
struct Limits {
  Duration cpu_time = std::chrono::seconds(30);  ///< time spent queued, descheduled or asleep is not charged
  Duration timeout = forever;                    ///< on the wall clock
  std::size_t memory_bytes = 1 << 30;            ///< globals, heap, mappings and arguments together
  std::size_t stack_bytes = 8 << 20;
};

/// How the guests of one image run.
struct Options {
  Limits limits;
  Policy policy;
  HostFunctions host_functions;
  std::vector<std::string> arguments = {"guest"};  ///< main's argv
  std::vector<std::string> environment;            ///< as NAME=value; nothing is inherited
  bool snapshots = true;                           ///< if false, each fresh call repeats start-up, for comparison
};

/// What is particular to one call.
struct CallOptions {
  std::optional<Duration> cpu_time;  ///< in place of the one in Limits
  std::optional<Duration> timeout;   ///< likewise
  std::stop_token stop;              ///< cancels the call from another thread
  std::any context;                  ///< for the host functions that this call reaches
  std::string* output = nullptr;     ///< receives what a guest without the `stdio` rule printed
};

}  // namespace mayfly

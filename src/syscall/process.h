#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <mayfly/options.hpp>

#include "syscall/file_table.h"
#include "syscall/rules.h"
#include "syscall/signals.h"
#include "vm/range_map.h"

namespace mayfly::core::sys {

/// What is fixed when a guest starts, and shared by all its clones.
struct Charter {
  Policy policy;
  Limits limits;
  std::vector<Rule> rules;
};

/// What a range of the guest's memory is a copy of.
enum class Backing : std::uint8_t { anonymous, private_file, shared_file };

/// The state that a clone takes from its snapshot by plain copy.
struct Inheritance {
  std::string working_directory;  // with no links in it; empty if the host's had been removed
  std::uint32_t umask = 022;
  std::array<char, 16> name{"guest"};
  Signals signals;
  RangeMap<Backing> backings;
  std::map<const Rule*, std::uint64_t> uses;  // of rules that have a count
};

/// The state that lasts for one call.
struct CallTally {
  using Clock = std::chrono::steady_clock;

  std::string output;
  std::uint64_t output_dropped = 0;
  std::uint64_t written_bytes = 0;
  std::optional<Clock::time_point> running_since;  // the call's first syscall, moved on by each wait
};

struct Process : Inheritance {
  Process(const Charter& fixed, Inheritance inherited, FileTable table)
      : Inheritance(std::move(inherited)), charter(fixed), files(std::move(table)) {}

  /// Differs between clones, even those in different forks of the host.
  int id();

  /// The time that the guest has spent other than waiting. It says nothing of the host's own use of the CPU.
  std::chrono::nanoseconds cpu_time() const;

  const Charter& charter;
  FileTable files;
  CallTally call;
  std::chrono::nanoseconds earlier_cpu_time{};

 private:
  int id_ = 0;
};

}  // namespace mayfly::core::sys

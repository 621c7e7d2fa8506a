// Decides what becomes of each variable that an image reaches.
//
// A guest has its own of a constant, of a private variable, and of one that no host code can change, which therefore
// still holds its initial value at any call. Every other variable is copied by calls, or else is an error.
#pragma once

#include <string>
#include <vector>

#include "linker/guest_module.h"

namespace mayfly::compiler {

/// A variable whose value the host may have changed.
struct HostGlobal {
  std::string name;    ///< for people
  std::string symbol;  ///< in the host and in the image
  std::uint64_t size;
  std::vector<std::uint64_t> layout;  ///< as fact::layout has it
  bool is_thread_local;
  bool guest_may_write;
  bool read_at_start_up;
  std::string problem;  ///< why it cannot be copied, if so. That matters only if it is still in the finished image.

  std::uint64_t guest_address = 0;
  std::uint64_t file_offset = 0;
};

/// Also keeps the optimiser from assuming anything about the values of those that it gives.
std::vector<HostGlobal> settle_globals(Program& program, const Plan& plan, const Reach& reach, GuestModule& guest);

}  // namespace mayfly::compiler

// Chooses the backend, once for the process.
#pragma once

#include <cstdint>
#include <memory>

#include <mayfly/runtime.hpp>

#include "vm/machine.h"

namespace mayfly::core {

/// A machine on the chosen backend. Fails with Status::unavailable if there is none.
std::unique_ptr<Machine> create_machine(std::uint64_t capacity);

/// What a machine takes before its guest writes anything, the kernel's part included.
inline constexpr Usage machine_cost{.memory_bytes = 512 << 10, .descriptors = 5, .shells = 1};

}  // namespace mayfly::core

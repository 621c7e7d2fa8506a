// Chooses the backend, once for the process.
#pragma once

#include <cstdint>
#include <memory>

#include <mayfly/runtime.hpp>

#include "vm/machine.h"

namespace mayfly::core {

/// A guest that has protection keys can lock itself out of the gate, so only the Wasm engine is given any.
enum class Keys { none, all };

/// A machine on the chosen backend. Fails with Status::unavailable if there is none.
std::unique_ptr<Machine> create_machine(std::uint64_t capacity, Keys keys);

/// How many protection keys the backend offers, beyond key 0.
unsigned protection_keys();

/// What a machine takes before its guest writes anything, the kernel's part included.
inline constexpr Usage machine_cost{.memory_bytes = 1 << 20, .descriptors = 5, .shells = 1};

}  // namespace mayfly::core

#pragma once

#include <cstdint>
#include <memory>

#include "vm/machine.h"

namespace mayfly::core::process {

std::unique_ptr<Machine> create_machine(std::uint64_t capacity);

/// Fails unless this system lets a process confine itself in the way that the backend needs.
void probe();

}  // namespace mayfly::core::process

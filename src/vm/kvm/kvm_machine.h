#pragma once

#include <cstdint>
#include <memory>

#include "vm/kvm/device.h"
#include "vm/machine.h"

namespace mayfly::core::kvm {

std::unique_ptr<Machine> create_machine(std::uint64_t capacity, bool with_keys);

}  // namespace mayfly::core::kvm

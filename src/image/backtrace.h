#pragma once

#include <vector>

#include <mayfly/error.hpp>

#include "image/image.h"
#include "memory/guest_memory.h"
#include "vm/machine.h"

namespace mayfly::core {

/// The guest's calls in progress, innermost first, as far as the image's tables and the guest's stack allow.
std::vector<Frame> backtrace(const Image& image, const GuestMemory& memory, Registers registers);

}  // namespace mayfly::core

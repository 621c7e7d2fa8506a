// Copies values across the boundary, and leaves their holes behind.
#pragma once

#include <cstddef>

#include <mayfly/stub.h>

#include "memory/guest_memory.h"

namespace mayfly::core {

/// Copies within the host, with zeros in the holes.
void copy_without_holes(std::byte* to, const std::byte* from, const mayfly_layout& element, std::size_t count);

/// The guest sees zeros in the holes.
void copy_in(GuestMemory& memory, GuestAddress to, const void* from, const mayfly_layout& element, std::size_t count);

/// The host's padding stays as it was, since C++ may keep a derived class's members there. Each bool comes out 0 or 1.
void copy_out(const GuestMemory& memory, void* to, GuestAddress from, const mayfly_layout& element, std::size_t count);

}  // namespace mayfly::core

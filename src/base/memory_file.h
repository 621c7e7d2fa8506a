#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/descriptor.h"

namespace mayfly::core {

/// A sparse file that lives in memory, as from memfd_create(2).
Descriptor create_memory_file(const char* name, std::uint64_t size);
void write_at(const Descriptor& file, std::span<const std::byte> bytes, std::uint64_t offset);
/// From now on nobody can change the file.
void seal(const Descriptor& file);

}  // namespace mayfly::core

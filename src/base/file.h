#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string_view>
#include <vector>

#include "base/descriptor.h"
#include "base/failure.h"

namespace mayfly::core {

/// Copies a regular file, so that nobody can change it after it has been checked. If it is missing, of another kind or
/// too large, this fails as Status::bad_image. `what` is its name in messages, such as "the image".
std::vector<std::byte> read_file(const std::filesystem::path& path, std::string_view what, std::uint64_t most_size);
std::vector<std::byte> read_file(const Descriptor& file, std::string_view what, std::uint64_t most_size);

/// Runs `body`, and starts the message of any failure with the path.
template <class Body>
auto about_file(const std::filesystem::path& path, Body body) {
  try {
    return body();
  } catch (Failure& failure) {
    failure.error.message = formatted("{}: {}", path.native(), failure.error.message);
    throw;
  }
}

}  // namespace mayfly::core

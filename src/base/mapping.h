#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "base/fork.h"

namespace mayfly::core {

/// Owns a range of the host's address space.
class Mapping {
 public:
  Mapping() = default;
  /// As mmap(2). `purpose` completes "cannot map ...".
  Mapping(std::size_t size, int protection, int flags, int descriptor, const char* purpose);
  Mapping(Mapping&& other) noexcept { swap(other); }
  Mapping& operator=(Mapping other) noexcept {
    swap(other);
    return *this;
  }
  ~Mapping();

  /// Zeroed pages that take memory only once they are written, and that neither forked children nor core dumps get.
  static Mapping reserve(std::size_t size, const char* purpose);

  /// Leaves this mapping out of forked children.
  void keep_from_children();

  /// In a reserved mapping, replaces pages with a private copy of a file's, or with zeros if `descriptor` is -1.
  void replace(std::span<std::byte> pages, int descriptor, std::uint64_t file_offset);

  std::span<std::byte> bytes() const { return bytes_; }

 private:
  void swap(Mapping& other) noexcept;

  std::span<std::byte> bytes_;
  std::optional<Birthplace> only_in_;
};

/// As madvise(2).
void advise(std::span<std::byte> pages, int advice);

}  // namespace mayfly::core

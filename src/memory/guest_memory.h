#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/failure.h"
#include "memory/pager.h"

namespace mayfly::core {

/// The guest named memory that it could not itself use in that way. A syscall answers EFAULT.
struct BadAddress : Failure {
  explicit BadAddress(Range range);
};

/// The one way from a guest address to host bytes. Each access is checked against what the guest itself may do, and
/// throws BadAddress before it touches anything. The bytes are hostile: copy, then validate, then use.
class GuestMemory {
 public:
  explicit GuestMemory(Pager& pager) : pager_(pager) {}

  void read(GuestAddress from, std::span<std::byte> into) const;
  void write(GuestAddress to, std::span<const std::byte> bytes);

  template <class T>
  T load(GuestAddress from) const {
    T value;
    read(from, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  template <class T>
  void store(GuestAddress to, const T& value) {
    write(to, std::as_bytes(std::span(&value, 1)));
  }

  /// The text up to a NUL, or nothing if it is longer than `most` bytes.
  std::optional<std::string> read_string(GuestAddress from, std::size_t most) const;

  /// Throws unless the guest has this access to all of `range`. Call it before allocating by a guest's length.
  void require(Range range, Access access) const;

  /// The host bytes behind a range, for I/O without a copy. They are valid until this object is next used.
  std::vector<std::span<const std::byte>> readable(Range range) const;
  /// Likewise. All of the range counts as written, and so costs memory and reset time: ask for a bounded piece.
  std::vector<std::span<std::byte>> writable(Range range);

 private:
  Pager& pager_;
};

}  // namespace mayfly::core

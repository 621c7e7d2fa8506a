#pragma once

#include <sys/uio.h>

#include <functional>
#include <span>
#include <vector>

#include "memory/guest_memory.h"
#include "syscall/errors.h"

namespace mayfly::core::sys {

/// The guest memory that one syscall reads into or writes from, as one run of bytes.
class Buffers {
 public:
  /// The most that Linux moves in one syscall.
  static constexpr std::uint64_t most = 0x7fff'f000;

  /// A syscall of the host that moves bytes.
  using Move = std::function<Reply(std::span<const iovec>)>;

  Buffers(GuestMemory& memory, GuestAddress begin, std::uint64_t size);
  /// Copies the guest's array of iovec, so that it cannot change once it has been checked.
  static Buffers from_vector(GuestMemory& memory, GuestAddress vector, std::uint64_t count);

  std::uint64_t size() const { return size_; }
  void require(Access access) const;

  /// Lets `move` write to at most `count` bytes, from `skip` bytes in.
  Reply fill(std::uint64_t skip, std::uint64_t count, const Move& move) const;
  /// Lets `move` read them.
  Reply drain(std::uint64_t skip, std::uint64_t count, const Move& move) const;

 private:
  void append(GuestAddress begin, std::uint64_t size);
  std::vector<Range> slice(std::uint64_t skip, std::uint64_t count) const;

  GuestMemory* memory_;
  std::vector<Range> ranges_;
  std::uint64_t size_ = 0;
};

}  // namespace mayfly::core::sys

#pragma once

#include <cstddef>

#include "image/image.h"
#include "memory/guest_memory.h"
#include "syscall/virtual_process.h"

namespace mayfly::core {

/// One call in progress. Its body places the arguments, runs the function and copies the results out.
/// Anything that the body throws fails the call, and resets the guest.
class Call {
 public:
  /// Zeroed guest memory, aligned to 64 bytes, that lasts until the call ends. Small pieces cost next to nothing.
  GuestAddress reserve(std::size_t size);

  /// Runs `function(frame)` in the guest, and serves its hypercalls, until it returns.
  void run(const Record& function, GuestAddress frame);

  /// Whether the guest's state is still that of its snapshot.
  bool is_first() const;

  GuestMemory& memory();
  VirtualProcess& process();
};

}  // namespace mayfly::core

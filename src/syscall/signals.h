// A guest's signals. They are its own: none comes from the host, and none reaches it.
#pragma once

#include <cstdint>
#include <map>

namespace mayfly::core::sys {

/// The kernel's struct sigaction.
struct SignalAction {
  std::uint64_t handler;
  std::uint64_t flags;
  std::uint64_t restorer;
  std::uint64_t mask;
};

struct Signals {
  std::map<int, SignalAction> actions;
  std::uint64_t blocked = 0;
  std::uint64_t pending = 0;
};

/// Does what follows a write to a pipe with no reader, which may be to end the call.
void raise_broken_pipe(Signals& signals);

}  // namespace mayfly::core::sys

#pragma once

#include <any>
#include <array>
#include <cstdint>
#include <memory>
#include <string>

#include <mayfly/options.hpp>

#include "base/interrupt.h"
#include "memory/address_space.h"
#include "memory/guest_memory.h"

namespace mayfly::core {

/// A syscall as the guest made it, copied out of the mailbox.
struct Syscall {
  std::uint64_t number;
  std::array<std::uint64_t, 6> arguments;
};

/// The parts of the calling guest that a syscall may use.
struct CallingGuest {
  GuestMemory& memory;
  AddressSpace& space;
  Interrupt& interrupt;
  const std::any& context;  // from CallOptions
};

/// A virtual process as a snapshot holds it.
struct SavedProcess;

namespace sys {
struct Process;
}  // namespace sys

/// All that Linux would keep about one guest: policy, descriptors, working directory, identity and signals.
class VirtualProcess {
 public:
  VirtualProcess();
  VirtualProcess(VirtualProcess&&) noexcept;
  VirtualProcess& operator=(VirtualProcess&&) noexcept;
  ~VirtualProcess();

  /// The process that a guest has when it begins its start-up.
  static std::shared_ptr<const SavedProcess> initial(const Policy& policy, const Limits& limits);

  /// Becomes a clone of `saved`, with a new process id, and drops all else. Every fresh call pays for this, so it
  /// makes no syscall and no allocation unless the guest changed something.
  void restore(const std::shared_ptr<const SavedProcess>& saved);

  /// Fails if the process holds something that clones cannot share.
  std::shared_ptr<const SavedProcess> save() const;

  /// Gives what Linux would, or throws a Failure that ends the call: denied, exited, aborted or interrupted.
  std::int64_t syscall(const Syscall& request, const CallingGuest& guest);

  /// Lets the guest use one of the host's descriptors until `end_call`. Gives the guest's number for it.
  int lend(int host_descriptor);

  /// Takes back what was lent, and gives what the guest printed during the call if it lacks the `stdio` rule.
  std::string end_call();

 private:
  sys::Process& live();

  std::shared_ptr<const SavedProcess> saved_;
  std::unique_ptr<sys::Process> live_;  // cloned from saved_ on first use, since most calls make no syscall
};

}  // namespace mayfly::core

#pragma once

#include <cstdint>
#include <memory>

#include "base/budget.h"
#include "base/fork.h"
#include "call/pool_item.h"
#include "memory/address_space.h"
#include "memory/guest_memory.h"
#include "syscall/virtual_process.h"
#include "vm/backend.h"

namespace mayfly::core {

/// The whole state of a guest between calls.
struct SavedGuest {
  /// How large a machine the guest needs. Few sizes, so that shells can pass from one snapshot to another.
  std::uint64_t capacity() const { return round_up(raw(mappings.arena.end), 4ULL << 30); }

  SavedMemory memory;
  Mappings mappings;
  std::shared_ptr<const SavedProcess> process;
};

/// A machine, and the host's side of the guest in it. Shells are dear to make, so they are reset and used again.
class Shell final : public pool::Item {
 public:
  Shell(Charge charge, std::uint64_t capacity, Keys keys = Keys::none);

  /// Becomes a clone of `origin`, with nothing left of what it was. Null leaves it empty.
  void bind(std::shared_ptr<const SavedGuest> origin);
  /// Goes back to its origin. All that stays is which pages are warm.
  void reset();
  void shed() override { pager_.shed(); }
  SavedGuest save() const;

  const SavedGuest* origin() const { return origin_.get(); }
  std::uint64_t capacity() const { return capacity_; }
  bool is_usable() const { return birthplace_.is_here() && !condemned_ && machine_->is_sound(); }
  /// For when the host failed halfway through changing it.
  void condemn() { condemned_ = true; }
  /// Whether it has had no call since it was bound or reset.
  bool is_fresh() const { return is_fresh_; }
  void note_call() { is_fresh_ = false; }

  Machine& machine() { return *machine_; }
  Pager& pager() { return pager_; }
  GuestMemory& memory() { return memory_; }
  AddressSpace& space() { return space_; }
  VirtualProcess& process() { return *process_; }

 private:
  Charge charge_;
  Birthplace birthplace_;
  std::uint64_t capacity_;
  std::shared_ptr<const SavedGuest> origin_;
  std::unique_ptr<Machine> machine_;
  Pager pager_;
  GuestMemory memory_{pager_};
  AddressSpace space_{pager_};
  std::unique_ptr<VirtualProcess> process_;
  bool is_fresh_ = true;
  bool condemned_ = false;
};

}  // namespace mayfly::core

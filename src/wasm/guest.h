#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "call/call.h"
#include "call/shell.h"
#include "call/turns.h"
#include "wasm/range_allocator.h"
#include "wasm/shared_pages.h"
#include "wasm/slot_layout.h"

namespace mayfly::core::wasm {

class TenantMemory;

/// The slots of one tenant, one for each of its memories. They are in one stripe, and so have one key.
struct Slots {
  std::uint32_t first;
  std::uint32_t count;
};

/// A guest that runs the engine, with the slots, frames and shared pages that its tenants use.
/// Unless it says otherwise, each member is for the holder of the guest's turn.
class Guest {
 public:
  static constexpr Usage cost{.memory_bytes = 4 << 20, .descriptors = machine_cost.descriptors, .shells = 1};

  Guest(Charge charge, const SlotLayout& layout);
  Guest(const Guest&) = delete;
  Guest& operator=(const Guest&) = delete;
  ~Guest();

  static const Program& engine();

  /// From any thread. The turn may come back empty.
  Turns::Turn try_enter(Duration patience = {});
  bool is_entered_here() const { return turns_.is_held_here(); }
  /// Ends a turn, and destroys what was evicted during it.
  void leave(Turns::Turn turn);
  /// From any thread: destroys a tenant's memory, now, or when another thread's turn ends.
  void evict(std::unique_ptr<TenantMemory> memory);

  /// From any thread. A guest dies if its process is killed, the host fails in changing it, or the host forks.
  bool is_alive() const { return !has_died_ && birthplace_.is_here(); }
  /// Notes whether the shell has survived what was just done to it.
  void check_health() { has_died_ = !shell_.is_usable(); }
  Shell& shell() { return shell_; }

  /// Nothing if the guest is full.
  std::optional<Slots> take_slots(std::uint32_t count);
  void give_back(Slots slots);
  GuestAddress origin_of(Slots slots) const;
  /// The distance between a tenant's memories.
  std::uint64_t period() const { return layout_.slot_bytes * layout_.stripes; }
  /// Zero if the guest has no keys.
  unsigned key_of(Slots slots) const { return has_keys_ ? 1 + slots.first % layout_.stripes : 0; }

  /// Zeroed and contiguous.
  Range take_frames(std::uint64_t size);
  void give_back(Range frames);
  /// A chunk of frames that are always zero.
  GuestAddress zeros() const { return zeros_.begin; }

  /// Gives shared pages frames in this guest until each `hold` has had its `let_go`.
  void hold(const std::shared_ptr<const SharedPages>& pages);
  void let_go(const SharedPages& pages);
  GuestAddress frames_of(const SharedPages& pages) const;
  /// Maps the shared pages at this address, if there are any that allow the access.
  bool resolve_fault(GuestAddress address, Access wanted);

 private:
  struct Held {
    std::shared_ptr<const SharedPages> pages;
    Charge charge;
    Range frames;
    std::size_t holders = 0;
  };

  void destroy_evicted();

  SlotLayout layout_;
  bool has_keys_;
  Birthplace birthplace_;
  std::atomic<bool> has_died_ = false;
  Turns turns_;
  Shell shell_;

  RangeAllocator frames_;
  Range zeros_;
  std::map<GuestAddress, Held> held_;
  std::vector<std::uint32_t> next_in_stripe_;
  std::map<std::uint32_t, std::vector<std::uint32_t>> free_slots_;  // the first of each, by their count

  std::atomic<bool> has_evicted_ = false;
  std::vector<std::unique_ptr<TenantMemory>> evicted_;  // under the process mutex
};

}  // namespace mayfly::core::wasm

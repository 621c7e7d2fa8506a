#pragma once

#include <optional>
#include <utility>

#include "memory/pager.h"

namespace mayfly::core {

/// What a guest has mapped.
struct Mappings {
  Range arena;
  GuestAddress program_break{};
  RangeMap<bool> mapped;
  RangeMap<bool> wiped;  // zeros in a snapshot
};

/// Hands out a guest's arena: the break rises from its bottom, and mappings descend from its top.
///
/// The arena's size is the memory limit, so the limit holds whatever the guest does. Its free pages are zeros that the
/// guest can reach until it unmaps or protects them. Growth therefore changes no page table, and the pages that one
/// call wrote stay warm for the next.
///
/// Ranges are whole pages. An operation that gives false or nothing has changed nothing; Linux would say ENOMEM.
class AddressSpace {
 public:
  explicit AddressSpace(Pager& pager) : pager_(pager) {}

  /// Takes on a snapshot's mappings.
  void load(const Mappings& saved);
  /// Goes back to the mappings last loaded. The pager restores the pages.
  void reset(const Mappings& saved);
  const Mappings& mappings() const { return now_; }

  /// As the brk syscall: moves the break if it can, and gives where it now is.
  GuestAddress set_break(GuestAddress wanted);

  /// Maps zeroed pages wherever there is room.
  std::optional<Range> map(std::uint64_t size, Access access);
  /// Maps zeroed pages in place of whatever is in `range`, which must lie in the arena.
  bool map_at(Range range, Access access);
  bool unmap(Range range);
  /// Changes pages that are all mapped.
  bool protect(Range range, Access access);
  /// Makes mapped pages read as zeros, and gives their memory back to the host.
  bool clear(Range range);
  /// MADV_WIPEONFORK and MADV_KEEPONFORK: whether a snapshot holds zeros in place of these mapped pages.
  bool wipe_in_snapshots(Range range, bool wipe);

  bool is_mapped(Range range) const;
  /// Whether `range` lies in the arena, with none of it mapped.
  bool is_free(Range range) const;
  /// The guest's access to all of `range`, if that is mapped and uniform.
  std::optional<Access> access(Range range) const;

  /// Frees what `map` gave for a call's arguments, and leaves it warm for the next call's.
  void release(Range range);
  /// Whether a request has failed for lack of room since this was last asked.
  bool take_refusal() { return std::exchange(refused_, false); }

 private:
  bool can_split() const;
  void set(Range range, bool mapped, Access access);

  Pager& pager_;
  Mappings now_;
  bool changed_ = false;
  bool refused_ = false;
};

}  // namespace mayfly::core

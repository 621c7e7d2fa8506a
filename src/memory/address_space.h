#pragma once

#include <optional>

#include "memory/guest_memory.h"

namespace mayfly::core {

/// Hands out a guest's arena: the break rises from its bottom, and mappings descend from its top.
/// Ranges are whole pages. An operation that gives false or nothing has changed nothing; Linux would say ENOMEM.
class AddressSpace {
 public:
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
};

}  // namespace mayfly::core

#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "base/mapping.h"
#include "vm/address.h"

namespace mayfly::core::kvm {

/// The guest's page tables and the backend's own pages, which fill physical memory from zero.
///
/// The dirty bits are the record of written pages: the processor sets them for the guest, and `mark_written` for the
/// host. Reading them takes no syscall.
///
/// KVM does not notice when the host edits an entry. It forgets the old one only when the page's host backing changes,
/// so that must follow each edit that takes something away. For the same reason every table has one fixed frame: a
/// link that KVM has cached can never lead to another chunk's table.
class PageTables {
 public:
  explicit PageTables(std::uint64_t capacity);

  std::span<std::byte> physical_memory() const { return frames_.bytes(); }
  static std::uint64_t root();
  std::uint64_t* root_table() const { return table(root() / page_size); }
  /// The host's view of the backend's own pages, from `address` on.
  std::span<std::byte> system_bytes(std::uint64_t address) const;

  /// Says whether this takes away access that the guest had.
  bool map(Range pages, Access access);
  void mark_written(Range pages);
  void mark_clean(Range pages);
  void list_written(Range range, std::vector<Range>& written) const;
  /// Unmaps everything but the backend's own pages.
  void clear();

 private:
  std::uint64_t* table(std::uint64_t frame) const;
  std::span<std::uint64_t> entries(Range pages) const;
  void map_system_pages();
  void track(Range pages);
  std::span<const std::uint32_t> tracked_in(Range range) const;
  void untrack_what_cannot_be_dirty(Range pages);

  std::uint64_t first_leaf_frame_;
  Mapping frames_;
  std::vector<std::uint32_t> tracked_groups_;  // in order: the groups of entries that can hold a dirty bit
};

}  // namespace mayfly::core::kvm

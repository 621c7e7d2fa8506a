#pragma once

#include <cstdint>
#include <vector>

#include "base/descriptor.h"
#include "base/mapping.h"
#include "vm/address.h"

namespace mayfly::core::kvm {

/// The page tables for sparse addresses, made as they are needed. As in PageTables, a table never moves, and an edit
/// takes effect only when the host backing of the old frame changes: so each edit lists those frames.
class SparseTables {
 public:
  /// The tables are given to `vm` in slots from `first_slot` on.
  SparseTables(const Descriptor& vm, std::uint32_t first_slot, std::uint64_t* root);

  void alias(Range pages, GuestAddress frames, Access access, unsigned key, std::vector<Range>& revoked);
  void unalias(Range pages, std::vector<Range>& revoked);

 private:
  /// Null if there is none, and `create` is false.
  std::uint64_t* leaf_table(GuestAddress address, bool create);
  std::uint64_t new_table();

  const Descriptor& vm_;
  std::uint32_t next_slot_;
  std::uint64_t* root_;
  Mapping tables_;
  std::uint64_t used_bytes_ = 0;
};

}  // namespace mayfly::core::kvm

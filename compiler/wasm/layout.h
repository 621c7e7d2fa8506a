#pragma once

#include <wabt/ir.h>

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "wasm.h"

namespace mayfly::translator {

using wabt::Index;

/// A funcref is the offset of one of these from the tenant's origin. Each lies in the instance that made it.
struct Descriptor {
  std::uint64_t code;
  std::uint64_t type_id;
  std::uint64_t instance;  ///< offset of the one that the code runs in
  std::uint64_t memory;    ///< offset of that instance's first mayfly_wasm_memory
};

/// Where things lie in an instance, in bytes: what wasm.h prescribes, then globals, descriptors, tags and segments.
class Layout {
 public:
  /// `referenced` lists the functions that need a descriptor, in order, so imports come first.
  Layout(const wabt::Module& module, std::vector<Index> referenced);

  static std::uint64_t type_id(Index type) { return word * (1 + type); }
  std::uint64_t link(Index link) const { return links_ + word * link; }

  /// The link that imports or defines an item. Of definitions, only tables and memories have one.
  std::optional<Index> link_of(wabt::ExternalKind kind, Index item) const;
  Index link_of_export(Index exported) const { return first_export_ + exported; }

  const std::vector<Index>& referenced() const { return referenced_; }
  std::uint64_t descriptors() const { return descriptors_; }
  std::uint64_t descriptor(Index function) const;
  std::uint64_t global(Index global) const { return globals_ + sizeof(mayfly_wasm_slot) * global; }
  /// A byte that gives a tag its identity.
  std::uint64_t tag(Index tag) const { return tags_ + tag; }
  /// Bytes that say whether a segment has been dropped.
  std::uint64_t element_segment(Index segment) const { return element_segments_ + segment; }
  std::uint64_t data_segment(Index segment) const { return data_segments_ + segment; }
  std::uint64_t size() const { return size_; }

 private:
  static constexpr std::uint64_t word = sizeof(std::uint64_t);

  std::vector<Index> referenced_;
  std::array<std::vector<Index>, wabt::kExternalKindCount> item_links_;
  Index first_export_;
  std::uint64_t links_, globals_, descriptors_, tags_, element_segments_, data_segments_, size_ = word;
};

}  // namespace mayfly::translator

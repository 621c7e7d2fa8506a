#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "base/budget.h"
#include "base/descriptor.h"
#include "base/mapping.h"
#include "vm/address.h"

namespace mayfly::core {

/// The contents of a guest's memory, frozen in a sealed file that every shell of a snapshot maps.
/// What no extent covers is zeros.
class Pages {
 public:
  struct Piece {
    GuestAddress address;
    std::span<const std::byte> bytes;
  };

  struct Extent {
    Range range;
    std::uint64_t file_offset;
  };

  explicit Pages(std::vector<Piece> pieces);

  /// As much of the start of `range` as is contiguous here.
  std::span<const std::byte> bytes(Range range) const;
  void copy(GuestAddress from, std::span<std::byte> into) const;

  /// Few, and in order.
  std::span<const Extent> extents() const { return extents_; }
  int descriptor() const { return file_.get(); }

 private:
  const Extent* first_ending_after(GuestAddress address) const;

  std::vector<Extent> extents_;
  Charge charge_;
  Descriptor file_;
  Mapping view_;
};

bool is_zero(std::span<const std::byte> bytes);

}  // namespace mayfly::core

#pragma once

#include <map>
#include <optional>
#include <set>
#include <utility>

#include "vm/address.h"

namespace mayfly::core::wasm {

/// Hands out parts of one range, best fit first.
class RangeAllocator {
 public:
  explicit RangeAllocator(Range all) { give_back(all); }

  std::optional<Range> take(std::uint64_t size);
  void give_back(Range range);
  std::uint64_t free_bytes() const { return free_bytes_; }

 private:
  void add(Range range);
  void remove(Range range);

  std::map<GuestAddress, GuestAddress> ends_;  // of the free ranges, by their beginnings
  std::set<std::pair<std::uint64_t, GuestAddress>> by_size_;
  std::uint64_t free_bytes_ = 0;
};

}  // namespace mayfly::core::wasm

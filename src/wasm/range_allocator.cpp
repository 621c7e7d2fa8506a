#include "wasm/range_allocator.h"

#include <iterator>

namespace mayfly::core::wasm {

void RangeAllocator::add(Range range) {
  if (range.empty()) return;
  ends_.emplace(range.begin, range.end);
  by_size_.emplace(range.size(), range.begin);
  free_bytes_ += range.size();
}

void RangeAllocator::remove(Range range) {
  ends_.erase(range.begin);
  by_size_.erase({range.size(), range.begin});
  free_bytes_ -= range.size();
}

std::optional<Range> RangeAllocator::take(std::uint64_t size) {
  const auto fit = by_size_.lower_bound({size, GuestAddress{}});
  if (fit == by_size_.end()) return std::nullopt;
  const Range whole = Range::of(fit->second, fit->first);
  remove(whole);
  add({whole.begin + size, whole.end});
  return Range::of(whole.begin, size);
}

void RangeAllocator::give_back(Range range) {
  if (const auto next = ends_.find(range.end); next != ends_.end()) {
    range.end = next->second;
    remove({next->first, next->second});
  }
  if (const auto next = ends_.lower_bound(range.begin);
      next != ends_.begin() && std::prev(next)->second == range.begin) {
    const Range before{std::prev(next)->first, range.begin};
    remove(before);
    range.begin = before.begin;
  }
  add(range);
}

}  // namespace mayfly::core::wasm

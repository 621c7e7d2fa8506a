#pragma once

#include <algorithm>
#include <iterator>
#include <map>

#include "vm/address.h"

namespace mayfly::core {

/// Gives every guest address a value, T{} until it is set. Neighbours with one value are one run.
template <class T>
class RangeMap {
 public:
  struct Run {
    Range range;
    T value;
  };

  /// The whole run that holds `address`.
  Run at(GuestAddress address) const {
    const auto next = starts_.upper_bound(address);
    const auto& [begin, value] = *std::prev(next);
    return {{begin, next == starts_.end() ? GuestAddress{UINT64_MAX} : next->first}, value};
  }

  /// Visits the runs within `range`, cut to it, in order. The visitor may change the map.
  template <class Visitor>
  void for_each(Range range, Visitor visit) const {
    while (!range.empty()) {
      const Run run = at(range.begin);
      visit(run.range & range, run.value);
      range.begin = run.range.end;
    }
  }

  bool all(Range range, T value) const {
    const Run run = at(range.begin);
    return range.empty() || (run.value == value && run.range.contains(range));
  }

  void set(Range range, T value) {
    if (range.empty()) return;
    const auto after = starts_.try_emplace(range.end, at(range.end).value).first;
    const auto first = starts_.insert_or_assign(range.begin, value).first;
    starts_.erase(std::next(first), after);
    if (after->second == value) starts_.erase(after);
    if (first != starts_.begin() && std::prev(first)->second == value) starts_.erase(first);
  }

  std::size_t runs() const { return starts_.size(); }

 private:
  std::map<GuestAddress, T> starts_{{GuestAddress{}, T{}}};
};

}  // namespace mayfly::core

#pragma once

#include <algorithm>
#include <cstdint>

namespace mayfly::core {

inline constexpr std::uint64_t page_size = 4096;

constexpr std::uint64_t round_down(std::uint64_t value, std::uint64_t unit) { return value / unit * unit; }
constexpr std::uint64_t round_up(std::uint64_t value, std::uint64_t unit) { return round_down(value + unit - 1, unit); }

/// An address in a guest. Only GuestMemory turns one into host bytes.
enum class GuestAddress : std::uint64_t {};

constexpr std::uint64_t raw(GuestAddress address) { return static_cast<std::uint64_t>(address); }

/// Saturates, so a sum that would wrap lands where nothing is ever mapped.
constexpr GuestAddress operator+(GuestAddress address, std::uint64_t bytes) {
  return GuestAddress{raw(address) + std::min(bytes, ~raw(address))};
}
constexpr GuestAddress operator-(GuestAddress address, std::uint64_t bytes) {
  return GuestAddress{raw(address) - std::min(bytes, raw(address))};
}
constexpr std::uint64_t operator-(GuestAddress later, GuestAddress earlier) { return raw(later) - raw(earlier); }

/// The addresses from `begin` up to, but without, `end`.
struct Range {
  GuestAddress begin{};
  GuestAddress end{};

  static constexpr Range of(GuestAddress first, std::uint64_t size) { return {first, first + size}; }

  constexpr bool empty() const { return end <= begin; }
  constexpr std::uint64_t size() const { return empty() ? 0 : end - begin; }
  constexpr bool contains(GuestAddress address) const { return begin <= address && address < end; }
  constexpr bool contains(Range other) const { return begin <= other.begin && other.end <= end; }
  constexpr Range operator&(Range other) const { return {std::max(begin, other.begin), std::min(end, other.end)}; }
  constexpr bool operator==(const Range&) const = default;

  /// The smallest range of whole units that covers this one.
  constexpr Range widened(std::uint64_t unit = page_size) const {
    return {GuestAddress{round_down(raw(begin), unit)}, GuestAddress{round_down(raw(end + (unit - 1)), unit)}};
  }
};

/// Visits the parts of `range` that multiples of `unit` divide it into.
template <class Visitor>
void for_each_part(Range range, std::uint64_t unit, Visitor visit) {
  while (!range.empty()) {
    const Range part = Range::of(range.begin, 1).widened(unit) & range;
    visit(part);
    range.begin = part.end;
  }
}

/// What a guest may do with a page. No page is ever both writable and executable.
enum class Access : std::uint8_t { none, read, read_write, read_execute };

constexpr bool permits(Access granted, Access wanted) {
  return granted == wanted || (wanted == Access::read && granted != Access::none);
}

}  // namespace mayfly::core

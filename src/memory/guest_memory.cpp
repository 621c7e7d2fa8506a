#include "memory/guest_memory.h"

#include <algorithm>

namespace mayfly::core {

BadAddress::BadAddress(Range range)
    : Failure({Status::bad_result, formatted("the guest gave a bad address: {} bytes at {:#x} are not its to use",
                                             range.size(), raw(range.begin))}) {}

void GuestMemory::require(Range range, Access access) const {
  // A range that would have wrapped ends at the last address, and may be empty.
  if (raw(range.end) == UINT64_MAX) throw BadAddress(range);
  pager_.protections().for_each(range, [&](Range, Access granted) {
    if (!permits(granted, access)) throw BadAddress(range);
  });
}

void GuestMemory::read(GuestAddress from, std::span<std::byte> into) const {
  const Range range = Range::of(from, into.size());
  require(range, Access::read);
  std::byte* next = into.data();
  pager_.for_each_span(range, [&](std::span<const std::byte> bytes) { next = std::ranges::copy(bytes, next).out; });
}

void GuestMemory::write(GuestAddress to, std::span<const std::byte> bytes) {
  const Range range = Range::of(to, bytes.size());
  require(range, Access::read_write);
  std::ranges::copy(bytes, pager_.writable(range).begin());
}

std::optional<std::string> GuestMemory::read_string(GuestAddress from, std::size_t most) const {
  constexpr std::uint64_t step = 256;  // divides a page, so no piece reaches past the one that holds the NUL
  std::string text;
  while (text.size() <= most) {
    const std::size_t known = text.size();
    text.resize(known + step - raw(from + known) % step);
    read(from + known, std::as_writable_bytes(std::span(text).subspan(known)));
    if (const std::size_t end = text.find('\0', known); end != std::string::npos && end <= most) {
      text.resize(end);
      return text;
    }
  }
  return std::nullopt;
}

std::vector<std::span<const std::byte>> GuestMemory::readable(Range range) const {
  require(range, Access::read);
  std::vector<std::span<const std::byte>> spans;
  pager_.for_each_span(range, [&](std::span<const std::byte> bytes) { spans.push_back(bytes); });
  return spans;
}

std::vector<std::span<std::byte>> GuestMemory::writable(Range range) {
  require(range, Access::read_write);
  if (range.empty()) return {};
  return {pager_.writable(range)};
}

}  // namespace mayfly::core

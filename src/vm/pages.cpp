#include "vm/pages.h"

#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/memory_file.h"

namespace mayfly::core {
namespace {

alignas(page_size) constexpr std::array<std::byte, page_size> zero_page{};

// Each extent is a mapping in each shell, and Linux limits a process's mappings.
constexpr std::size_t most_extents = 8;

std::vector<Pages::Extent> cover(std::span<const Pages::Piece> pieces, std::uint64_t bridged_gap) {
  std::vector<Pages::Extent> extents;
  for (const Pages::Piece& piece : pieces) {
    const Range pages = Range::of(piece.address, piece.bytes.size()).widened();
    if (extents.empty()) {
      extents.push_back({pages, 0});
    } else if (Pages::Extent& last = extents.back(); pages.begin <= last.range.end + bridged_gap) {
      last.range.end = std::max(last.range.end, pages.end);
    } else {
      extents.push_back({pages, last.file_offset + last.range.size()});
    }
  }
  return extents.size() <= most_extents ? extents : cover(pieces, bridged_gap * 2);
}

}  // namespace

Pages::Pages(std::vector<Piece> pieces) {
  std::erase_if(pieces, [](const Piece& piece) { return piece.bytes.empty(); });
  std::ranges::sort(pieces, {}, &Piece::address);
  extents_ = cover(pieces, 4 * page_size);

  std::size_t content = 0;
  for (const Piece& piece : pieces) content += round_up(piece.bytes.size(), page_size);
  charge_.add({.memory_bytes = content, .descriptors = 1});

  const std::uint64_t size = extents_.empty() ? page_size : extents_.back().file_offset + extents_.back().range.size();
  file_ = create_memory_file("mayfly snapshot", size);
  for (const Piece& piece : pieces) {
    const Extent& extent = *first_ending_after(piece.address);
    write_at(file_, piece.bytes, extent.file_offset + (piece.address - extent.range.begin));
  }
  seal(file_);
  view_ = Mapping(size, PROT_READ, MAP_PRIVATE, file_.get(), "a snapshot");
}

const Pages::Extent* Pages::first_ending_after(GuestAddress address) const {
  const auto found = std::ranges::find_if(extents_, [&](const Extent& extent) { return extent.range.end > address; });
  return found == extents_.end() ? nullptr : &*found;
}

std::span<const std::byte> Pages::bytes(Range range) const {
  const Extent* extent = first_ending_after(range.begin);
  if (!extent || !extent->range.contains(range.begin))
    return std::span(zero_page).first(std::min(range.size(), page_size - raw(range.begin) % page_size));
  const std::uint64_t offset = extent->file_offset + (range.begin - extent->range.begin);
  return view_.bytes().subspan(offset, (range & extent->range).size());
}

void Pages::copy(GuestAddress from, std::span<std::byte> into) const {
  const Range range = Range::of(from, into.size());
  for (GuestAddress next = from; next < range.end;) {
    const Extent* extent = first_ending_after(next);
    const GuestAddress content = extent ? std::clamp(extent->range.begin, next, range.end) : range.end;
    if (content > next) {
      std::memset(&into[next - from], 0, content - next);
      next = content;
    } else {
      const std::span<const std::byte> source = bytes({next, range.end});
      std::memcpy(&into[next - from], source.data(), source.size());
      next = next + source.size();
    }
  }
}

bool is_zero(std::span<const std::byte> bytes) {
  return bytes.empty() ||
         (bytes[0] == std::byte{} && std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) == 0);
}

}  // namespace mayfly::core

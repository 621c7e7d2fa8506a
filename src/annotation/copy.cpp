#include "annotation/copy.h"

#include <algorithm>
#include <array>
#include <memory>

#include "annotation/holes.h"

namespace mayfly::core {
namespace {

/// Calls `step(offset, room, count)` for runs of whole elements, with room for each run.
template <class Step>
void in_pieces(const mayfly_layout& element, std::size_t count, Step step) {
  std::array<std::byte, page_size> small;
  const auto large = element.size > small.size() ? std::make_unique_for_overwrite<std::byte[]>(element.size) : nullptr;
  const std::size_t most = large ? 1 : small.size() / element.size;
  for (std::size_t done = 0; done < count; done += most) {
    const std::size_t run = std::min(most, count - done);
    step(done * element.size, std::span(large ? large.get() : small.data(), run * element.size), run);
  }
}

}  // namespace

void copy_without_holes(std::byte* to, const std::byte* from, const mayfly_layout& element, std::size_t count) {
  std::copy_n(from, count * element.size, to);
  for_each_hole(element, count, [&](std::size_t offset, std::byte keep) { to[offset] &= keep; });
}

void copy_in(GuestMemory& memory, GuestAddress to, const void* from, const mayfly_layout& element, std::size_t count) {
  const auto* bytes = static_cast<const std::byte*>(from);
  if (count * element.size == 0) return;
  if (element.hole_count == 0) {
    memory.write(to, {bytes, count * element.size});
    return;
  }
  in_pieces(element, count, [&](std::size_t offset, std::span<std::byte> room, std::size_t run) {
    copy_without_holes(room.data(), bytes + offset, element, run);
    memory.write(to + offset, room);
  });
}

void copy_out(const GuestMemory& memory, void* to, GuestAddress from, const mayfly_layout& element, std::size_t count) {
  auto* bytes = static_cast<std::byte*>(to);
  if (count * element.size == 0) return;
  if (element.hole_count == 0) {
    memory.read(from, {bytes, count * element.size});
    return;
  }
  in_pieces(element, count, [&](std::size_t offset, std::span<std::byte> room, std::size_t run) {
    memory.read(from + offset, room);
    for_each_hole(element, run, [&](std::size_t at, std::byte keep) {
      room[at] = keep == std::byte{} ? bytes[offset + at] : room[at] & keep;
    });
    std::ranges::copy(room, bytes + offset);
  });
}

}  // namespace mayfly::core

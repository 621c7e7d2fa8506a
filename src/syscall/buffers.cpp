// One range goes to the host's syscall in place. Several pass through a copy, since GuestMemory lends one at a time.
#include "syscall/buffers.h"

#include <climits>

namespace mayfly::core::sys {
namespace {

template <class Byte>
Reply move_spans(const std::vector<std::span<Byte>>& spans, const Buffers::Move& move) {
  std::vector<iovec> pieces;
  pieces.reserve(spans.size());
  for (const auto span : spans) pieces.push_back({const_cast<std::byte*>(span.data()), span.size()});
  return move(pieces);
}

}  // namespace

Buffers::Buffers(GuestMemory& memory, GuestAddress begin, std::uint64_t size) : memory_(&memory) {
  append(begin, size);
}

Buffers Buffers::from_vector(GuestMemory& memory, GuestAddress vector, std::uint64_t count) {
  struct GuestPiece {
    GuestAddress begin;
    std::int64_t size;
  };
  sys::require(count <= IOV_MAX, EINVAL);
  std::vector<GuestPiece> pieces(count);
  memory.read(vector, std::as_writable_bytes(std::span(pieces)));
  Buffers buffers(memory, {}, 0);
  for (const GuestPiece& piece : pieces) {
    sys::require(piece.size >= 0, EINVAL);
    buffers.append(piece.begin, piece.size);
  }
  return buffers;
}

void Buffers::append(GuestAddress begin, std::uint64_t size) {
  sys::require(size <= INT64_MAX && Range::of(begin, size).size() == size, EFAULT);
  size = std::min(size, most - size_);
  if (size != 0) ranges_.push_back(Range::of(begin, size));
  size_ += size;
}

void Buffers::require(Access access) const {
  for (const Range range : ranges_) memory_->require(range, access);
}

std::vector<Range> Buffers::slice(std::uint64_t skip, std::uint64_t count) const {
  std::vector<Range> parts;
  for (const Range range : ranges_) {
    const Range part = range & Range::of(range.begin + skip, count);
    if (!part.empty()) parts.push_back(part);
    skip -= std::min(skip, range.size());
    count -= part.size();
  }
  return parts;
}

Reply Buffers::fill(std::uint64_t skip, std::uint64_t count, const Move& move) const {
  const std::vector<Range> parts = slice(skip, count);
  if (parts.size() == 1) return move_spans(memory_->writable(parts.front()), move);

  for (const Range part : parts) memory_->require(part, Access::read_write);
  std::vector<std::byte> copy(count);
  const Reply moved = move_spans<std::byte>({copy}, move);
  auto left = std::span(copy).first(std::clamp<Reply>(moved, 0, std::ssize(copy)));
  for (const Range part : parts) {
    const std::size_t size = std::min(part.size(), left.size());
    memory_->write(part.begin, left.first(size));
    left = left.subspan(size);
  }
  return moved;
}

Reply Buffers::drain(std::uint64_t skip, std::uint64_t count, const Move& move) const {
  const std::vector<Range> parts = slice(skip, count);
  if (parts.size() == 1) return move_spans(memory_->readable(parts.front()), move);

  std::vector<std::byte> copy;
  for (const Range part : parts) {
    copy.resize(copy.size() + part.size());
    memory_->read(part.begin, std::span(copy).last(part.size()));
  }
  return move_spans<std::byte>({copy}, move);
}

}  // namespace mayfly::core::sys

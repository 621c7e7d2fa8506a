#include "memory/pager.h"

#include <algorithm>
#include <cstring>

#include "base/counters.h"

namespace mayfly::core {
namespace {

constexpr std::uint64_t most_pages_when_idle = 64;
constexpr std::uint64_t chunks_on_trust = 8;  // enough for a small guest's mailbox, globals, stack and heap

constexpr Range chunk_at(std::uint64_t index) { return Range::of(GuestAddress{index * chunk_size}, chunk_size); }

template <class Visitor>
void for_each_chunk(Range range, Visitor visit) {
  if (range.empty()) return;
  for (std::uint64_t index = raw(range.begin) / chunk_size; chunk_at(index).begin < range.end; ++index) visit(index);
}

}  // namespace

Pager::Pager(Machine& machine, std::uint64_t capacity)
    : machine_(machine), everything_(Range::of(GuestAddress{}, capacity)), chunks_(capacity / chunk_size) {}

void Pager::load(const SavedMemory* saved) {
  machine_.load(saved ? saved->pages : nullptr);
  saved_ = saved;
  protections_ = saved ? saved->protections : RangeMap<Access>();
  protections_changed_ = false;
  std::ranges::fill(chunks_, Chunk::absent);
  writable_chunks_ = 0;
  charge_.settle_memory(0);
  written_ = std::vector<Range>();
  audits_ = {};
}

void Pager::map(Range pages, Access access, Chunk state) {
  if (state == Chunk::absent) return;
  machine_.map(pages, access == Access::read_write && state == Chunk::readable ? Access::read : access);
}

void Pager::set_chunk(std::uint64_t index, Chunk state) {
  if (chunks_[index] == state) return;
  // A writable chunk counts in full, since the guest can fill it unseen.
  if (state == Chunk::writable) {
    charge_.add({.memory_bytes = chunk_size});
    ++writable_chunks_;
  } else if (chunks_[index] == Chunk::writable) {
    charge_.settle_memory(charge_.memory_bytes() - std::min(charge_.memory_bytes(), chunk_size));
    --writable_chunks_;
  }
  protections_.for_each(chunk_at(index), [&](Range pages, Access access) {
    if (access != Access::none) map(pages, access, state);
  });
  chunks_[index] = state;
}

void Pager::protect(Range pages, Access access) {
  if (protections_.all(pages, access)) return;
  protections_changed_ = true;
  protections_.set(pages, access);
  for_each_chunk(pages, [&](std::uint64_t index) { map(pages & chunk_at(index), access, chunks_[index]); });
}

bool Pager::resolve_fault(GuestAddress address, Access wanted) {
  const auto [run, granted] = protections_.at(address);
  if (!permits(granted, wanted)) return false;
  count(&Counters::page_faults);
  const std::uint64_t index = raw(address) / chunk_size;
  if (wanted == Access::read_write) {
    set_chunk(index, Chunk::writable);
    machine_.expect_writes(likely_writes(Range::of(address, 1).widened()) & run & chunk_at(index));
  } else {
    set_chunk(index, std::max(chunks_[index], Chunk::readable));
  }
  return true;
}

// A guest that has written a stretch of memory up to this page will probably write as much again beyond it.
Range Pager::likely_writes(Range page) const {
  for (const Range stretch : written({page.begin - chunk_size, page.end + chunk_size})) {
    if (stretch.end == page.begin) return Range::of(page.begin, stretch.size());
    if (stretch.begin == page.end) return {page.end - stretch.size(), page.end};
  }
  return page;
}

std::span<std::byte> Pager::writable(Range range) {
  if (range.empty()) return {};
  for_each_chunk(range, [&](std::uint64_t index) { set_chunk(index, Chunk::writable); });
  return machine_.writable(range);
}

std::vector<Range> Pager::written(Range range) const {
  std::vector<Range> ranges;
  machine_.list_written(range & everything_, ranges);
  return ranges;
}

void Pager::clear(Range pages, Frames frames) {
  if (frames == Frames::free) give_up(written(pages));
  for (const Range range : written(pages)) std::ranges::fill(machine_.writable(range), std::byte{});
  for (const Pages::Extent& extent : saved_->pages->extents())
    for_each_part(extent.range & pages, page_size, [&](Range page) {
      if (!is_zero(machine_.readable(page))) std::ranges::fill(writable(page), std::byte{});
    });
}

void Pager::reset() {
  if (protections_changed_) restore_protections();
  written_.clear();
  machine_.list_written(everything_, written_);
  std::uint64_t pages = pages_in(written_);
  count(&Counters::pages_reset, pages);
  if (audits_.is_due(pages)) {
    pages -= audit();
  } else {
    for (const Range range : written_) restore_pages(range);
  }
  // A few chunks count only for their written pages, or far fewer small shells would fit the budget than fit in memory.
  const std::uint64_t chunks = writable_chunks_ - std::min(writable_chunks_, chunks_on_trust);
  charge_.settle_memory(std::max(pages * page_size, chunks * chunk_size));
}

void Pager::restore_protections() {
  saved_->protections.for_each(everything_, [&](Range pages, Access saved) {
    protections_.for_each(pages, [&](Range part, Access) { protect(part, saved); });
  });
  protections_changed_ = false;
}

void Pager::restore_pages(Range pages) { saved_->pages->copy(pages.begin, machine_.writable(pages)); }

/// Restores the written pages, and says how many it gave up.
std::uint64_t Pager::audit() {
  std::vector<Range> unchanged;
  for (const Range pages : written_)
    for_each_part(pages, page_size, [&](Range page) {
      if (std::memcmp(machine_.readable(page).data(), saved_->pages->bytes(page).data(), page_size) == 0) {
        append_range(unchanged, page);
      } else {
        restore_pages(page);
      }
    });
  if (!audits_.should_give_up(pages_in(unchanged), pages_in(written_))) return 0;
  give_up(unchanged);
  return pages_in(unchanged);
}

void Pager::give_up(std::span<const Range> ranges) {
  for (const Range pages : ranges) machine_.revert(pages);
  for (const Range pages : ranges)
    for_each_chunk(pages, [&](std::uint64_t index) {
      if (chunks_[index] == Chunk::writable && written(chunk_at(index)).empty()) set_chunk(index, Chunk::readable);
    });
}

void Pager::shed() {
  const std::vector<Range> ranges = written(everything_);
  if (pages_in(ranges) <= most_pages_when_idle && writable_chunks_ <= chunks_on_trust) return;
  give_up(ranges);
  charge_.settle_memory(0);
}

SavedMemory Pager::save(const RangeMap<bool>& wiped) const {
  RangeMap<bool> candidates;
  for (const Pages::Extent& extent : saved_->pages->extents()) candidates.set(extent.range, true);
  for (const Range range : written(everything_)) candidates.set(range, true);
  wiped.for_each(everything_, [&](Range range, bool is_wiped) {
    if (is_wiped) candidates.set(range, false);
  });

  std::vector<Range> content;
  candidates.for_each(everything_, [&](Range range, bool is_candidate) {
    if (!is_candidate) return;
    for_each_part(range, page_size, [&](Range page) {
      if (!is_zero(machine_.readable(page))) append_range(content, page);
    });
  });

  std::vector<Pages::Piece> pieces;
  for (const Range range : content) {
    GuestAddress next = range.begin;
    for_each_span(range, [&](std::span<const std::byte> bytes) {
      pieces.push_back({next, bytes});
      next = next + bytes.size();
    });
  }
  return {std::make_shared<const Pages>(std::move(pieces)), protections_};
}

}  // namespace mayfly::core

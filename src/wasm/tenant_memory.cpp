#include "wasm/tenant_memory.h"

#include <algorithm>
#include <cstring>

#include "base/counters.h"
#include "memory/guest_memory.h"

namespace mayfly::core::wasm {
namespace {

constexpr Range everything{Offset{}, Offset{UINT64_MAX / 2}};
constexpr Range memories{first_memory, everything.end};
constexpr std::uint64_t page_table_cost = 3 * page_size;  // for a chunk: the guest's tables, and the kernel's

Range chunk_of(Offset offset) { return Range::of(offset, 1).widened(chunk_size); }
std::uint64_t place_for(Offset offset, GuestAddress kept_at) { return kept_at - offset + 1; }
GuestAddress placed(Offset offset, std::uint64_t place) { return GuestAddress{raw(offset) + place - 1}; }
std::uint64_t limited_part(Range pages) { return (pages & memories).size() + (pages & large_objects).size(); }

}  // namespace

TenantMemory::TenantMemory(Guest& guest, Slots slots, Limits limits, std::shared_ptr<const SavedPages> origin)
    : guest_(guest), slots_(slots), base_(guest.origin_of(slots)), limits_(limits), origin_(std::move(origin)) {}

// If tidying fails, the slots and frames might show a later tenant something, so the guest is given up.
TenantMemory::~TenantMemory() {
  if (!guest_.is_alive()) return;
  const Result<> tidied = guarded([&] {
    for (const Offset chunk : chunks_) unmap(chunk_of(chunk));
    for_each_written(everything, [&](Range pages, std::uint64_t place) {
      guest_.give_back(Range::of(placed(pages.begin, place), pages.size()));
    });
    for (const SharedPages* pages : held_) guest_.let_go(*pages);
    guest_.give_back(slots_);
  });
  if (!tidied) guest_.shell().condemn();
  guest_.check_health();
}

void TenantMemory::hold(const std::shared_ptr<const SharedPages>& pages) {
  held_.reserve(held_.size() + 1);
  guest_.hold(pages);
  held_.push_back(pages.get());
}

// ---- Finding pages

Range TenantMemory::area_at(Offset offset) const {
  Range area = large_objects.contains(offset) ? large_objects : Range{stack().begin, small_objects.end};
  if (offset >= first_memory) {
    const std::uint64_t index = (offset - first_memory) / guest_.period();
    area = index < memory_sizes_.size() ? Range::of(base_of_memory(index), memory_sizes_[index]) : Range();
  }
  return area.contains(offset) ? area : Range();
}

void TenantMemory::require(Range range) const {
  if (!range.empty() && !area_at(range.begin).contains(range)) throw BadAddress(range);
}

template <class Visitor>
void TenantMemory::for_each_written(Range range, Visitor visit) const {
  written_.for_each(range, [&](Range pages, std::uint64_t place) {
    if (place != 0) visit(pages, place);
  });
}

/// Visits the parts of a range with the shared address of what the origin has there, or null for zeros.
template <class Visitor>
void TenantMemory::for_each_source(Range range, Visitor visit) const {
  origin_->places.for_each(range, [&](Range part, std::uint64_t place) {
    visit(part, place == 0 ? GuestAddress{} : placed(part.begin, place));
  });
}

/// Empty for zeros.
std::span<const std::byte> TenantMemory::original(Range page) const {
  const std::uint64_t place = origin_->places.at(page.begin).value;
  if (place == 0) return {};
  return origin_->pages->parts()[0].bytes.subspan(placed(page.begin, place) - origin_->pages->range().begin,
                                                  page.size());
}

std::span<std::byte> TenantMemory::frames(Range range, std::uint64_t place) const {
  return guest_.shell().machine().frames(Range::of(placed(range.begin, place), range.size()));
}

void TenantMemory::read(Offset from, std::span<std::byte> into) const {
  require(Range::of(from, into.size()));
  for_each_part(Range::of(from, into.size()), page_size, [&](Range part) {
    const std::uint64_t place = written_.at(part.begin).value;
    const std::span<const std::byte> bytes = place != 0 ? frames(part, place) : original(part);
    const std::span<std::byte> target = into.subspan(part.begin - from, part.size());
    std::ranges::fill(std::ranges::copy(bytes, target.begin()).out, target.end(), std::byte{});
  });
}

void TenantMemory::write(Offset to, std::span<const std::byte> bytes) {
  if (bytes.empty()) return;
  const Range range = Range::of(to, bytes.size());
  require(range);
  make_room(range.widened());
  own(range.widened());
  for_each_written(range, [&](Range part, std::uint64_t place) {
    std::memcpy(frames(part, place).data(), &bytes[part.begin - to], part.size());
  });
}

// ---- Mapping them

/// Takes pages in one chunk, all of which the tenant can reach.
void TenantMemory::map(Range pages) {
  auto alias = [&](Range part, GuestAddress frames, Access access) {
    guest_.shell().machine().alias({address_of(part.begin), address_of(part.end)}, frames, access,
                                   guest_.key_of(slots_));
  };
  written_.for_each(pages, [&](Range run, std::uint64_t place) {
    if (place != 0) return alias(run, placed(run.begin, place), Access::read_write);
    for_each_source(run, [&](Range part, GuestAddress source) {
      if (source == GuestAddress{}) return alias(part, guest_.zeros() + raw(part.begin) % chunk_size, Access::read);
      alias(part, guest_.frames_of(*origin_->pages) + (source - origin_->pages->range().begin), Access::read);
    });
  });
}

void TenantMemory::map_where_in_use(Range pages) {
  for_each_part(pages, chunk_size, [&](Range part) {
    if (std::ranges::binary_search(chunks_, chunk_of(part.begin).begin)) map(part & area_at(part.begin));
  });
}

void TenantMemory::unmap(Range pages) {
  for_each_part(pages, chunk_size, [&](Range part) {
    if (std::ranges::binary_search(chunks_, chunk_of(part.begin).begin))
      guest_.shell().machine().unalias({address_of(part.begin), address_of(part.end)});
  });
}

bool TenantMemory::resolve_fault(Offset offset, Access wanted) {
  const Range area = area_at(offset);
  if (area.empty() || wanted == Access::read_execute) return false;
  count(&Counters::page_faults);
  const Range chunk = chunk_of(offset);
  const auto place = std::ranges::lower_bound(chunks_, chunk.begin);
  const bool is_in_use = place != chunks_.end() && *place == chunk.begin;

  if (wanted == Access::read_write && written_.at(offset).value == 0) {
    const Range page = Range::of(offset, 1).widened();
    make_room(page);
    own(likely_writes(page, area));
    if (is_in_use) return true;
  }
  if (!is_in_use) {
    charge_.add({.memory_bytes = page_table_cost});
    chunks_.insert(place, chunk.begin);
  }
  map(area & chunk);
  if (chunk.contains(first_memory))  // the one chunk that two areas share
    if (const Range other = area_at(offset < first_memory ? first_memory : stack_top); !other.empty())
      map(other & chunk);
  return true;
}

void TenantMemory::set_memory_sizes(const std::vector<std::uint64_t>& sizes) {
  std::vector<std::uint64_t> before = std::exchange(memory_sizes_, sizes);
  before.resize(sizes.size());
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    map_where_in_use({base_of_memory(i) + before[i], base_of_memory(i) + sizes[i]});
    // Lost pages keep their frames, since the next call will probably grow the memory again.
    const Range lost{base_of_memory(i) + sizes[i], base_of_memory(i) + before[i]};
    unmap(lost);
    for_each_written(lost,
                     [&](Range pages, std::uint64_t place) { std::ranges::fill(frames(pages, place), std::byte{}); });
  }
}

// ---- Giving them frames

// A tenant that has written a stretch of memory up to this page will probably write as much again beyond it.
Range TenantMemory::likely_writes(Range page, Range area) const {
  if (limited_bytes_ + chunk_size > limits_.memory_bytes) return page;
  auto stretch = [&](Range side) {
    std::uint64_t size = 0;
    for_each_written(side & area, [&](Range pages, std::uint64_t) { size += pages.size(); });
    return std::max(round_down(size / 2, page_size), page_size);
  };
  Range likely = page;
  if (written_.at(page.begin - 1).value != 0) {
    likely = Range::of(page.begin, stretch({page.begin - 2 * chunk_size, page.begin}));
  } else if (written_.at(page.end).value != 0) {
    likely = {page.end - stretch(Range::of(page.end, 2 * chunk_size)), page.end};
  }
  return likely & area & chunk_of(page.begin);
}

/// Pages that are as they were are given up first, so only what the tenant has really changed counts against its limit.
void TenantMemory::make_room(Range pages) {
  auto fits = [&] {
    std::uint64_t wanted = limited_part(pages);
    for_each_written(pages, [&](Range part, std::uint64_t) { wanted -= limited_part(part); });
    return limited_bytes_ + wanted <= limits_.memory_bytes;
  };
  if (fits()) return;
  // One instruction can need two pages, and has changed neither when it faults on the second.
  for (const Range range : unchanged()) {
    disown(range & Range{Offset{}, last_owned_.begin});
    disown(range & Range{last_owned_.end, everything.end});
  }
  if (!fits())
    fail(Status::out_of_memory, "out of memory: the tenant wrote more than its limit of {}",
         size_text(limits_.memory_bytes));
}

void TenantMemory::own(Range pages) {
  written_.for_each(pages, [&](Range run, std::uint64_t old_place) {
    if (old_place != 0) return;
    charge_.add({.memory_bytes = run.size()});
    const std::uint64_t place = place_for(run.begin, guest_.take_frames(run.size()).begin);
    for_each_part(run, page_size, [&](Range page) {
      const std::span<std::byte> frame = frames(page, place);
      frame[0] = {};  // brings it into memory now, which is cheaper than from inside the guest
      std::ranges::copy(original(page), frame.begin());
    });
    written_.set(run, place);
    written_bytes_ += run.size();
    limited_bytes_ += limited_part(run);
    last_owned_ = run;
    resets_are_stale_ = true;
    map_where_in_use(run);
  });
}

void TenantMemory::disown(Range pages) {
  for_each_written(pages, [&](Range run, std::uint64_t place) {
    written_.set(run, 0);
    written_bytes_ -= run.size();
    limited_bytes_ -= limited_part(run);
    resets_are_stale_ = true;
    unmap(run);
    guest_.give_back(Range::of(placed(run.begin, place), run.size()));
  });
  charge_.settle_memory(written_bytes_ + chunks_.size() * page_table_cost);
}

/// Leaves out the stack and the small objects, which are few and in use.
std::vector<Range> TenantMemory::unchanged() const {
  std::vector<Range> found;
  for (const Range area : {large_objects, memories})
    for_each_written(area, [&](Range run, std::uint64_t place) {
      for_each_part(run, page_size, [&](Range page) {
        const std::span<const std::byte> was = original(page);
        const std::span<const std::byte> is = frames(page, place);
        if (was.empty() ? is_zero(is) : std::memcmp(was.data(), is.data(), page_size) == 0) append_range(found, page);
      });
    });
  return found;
}

// ---- Snapshots, clones and reset

SavedPages TenantMemory::save() const {
  RangeMap<bool> candidates;
  origin_->places.for_each(everything, [&](Range run, std::uint64_t place) { candidates.set(run, place != 0); });
  for_each_written(everything, [&](Range run, std::uint64_t) { candidates.set(run, true); });
  candidates.set(stack(), false);

  std::vector<Range> content;
  std::uint64_t size = 0;
  candidates.for_each(everything, [&](Range run, bool is_candidate) {
    if (!is_candidate) return;
    for_each_part(run, page_size, [&](Range page) {
      if (const std::uint64_t place = written_.at(page.begin).value; place != 0 && is_zero(frames(page, place))) return;
      append_range(content, page);
      size += page_size;
    });
  });

  struct Copy {
    Charge charge;
    std::vector<std::byte> bytes;
  };
  Charge charge({.memory_bytes = size});
  const auto copy = std::make_shared<Copy>(std::move(charge), std::vector<std::byte>(size));
  SavedPages saved{
      .pages = std::make_shared<const SharedPages>(std::vector{SharedPages::Part{0, copy->bytes, Access::read}}, copy)};
  std::uint64_t done = 0;
  for (const Range run : content) {
    for_each_part(run, page_size, [&](Range page) {
      read(page.begin, std::span(copy->bytes).subspan(done + (page.begin - run.begin), page_size));
    });
    saved.places.set(run, place_for(run.begin, saved.pages->range().begin + done));
    done += run.size();
  }
  return saved;
}

void TenantMemory::copy_from(const TenantMemory& other) {
  other.for_each_written(everything, [&](Range run, std::uint64_t from) {
    own(run);
    for_each_written(run, [&](Range part, std::uint64_t to) {
      std::ranges::copy(other.frames(part, from), frames(part, to).begin());
    });
  });
}

std::span<const mayfly_engine_reset> TenantMemory::plan_reset(const std::vector<std::uint64_t>& sizes) {
  if (audits_.is_due(written_bytes_ / page_size)) {
    const std::vector<Range> idle = unchanged();
    if (audits_.should_give_up(pages_in(idle), written_bytes_ / page_size))
      for (const Range run : idle) disown(run);
  }
  if (sizes != memory_sizes_) set_memory_sizes(sizes);
  count(&Counters::pages_reset, written_bytes_ / page_size);
  if (!std::exchange(resets_are_stale_, false)) return resets_;

  // Wasm cannot read its stack before it writes there, so that needs no reset.
  resets_.clear();
  auto add = [&](Range area) {
    for_each_written(area, [&](Range run, std::uint64_t) {
      for_each_source(run, [&](Range part, GuestAddress source) {
        resets_.push_back({raw(address_of(part.begin)), raw(source), part.size()});
      });
    });
  };
  add(large_objects);
  add(small_objects);
  for (std::size_t i = 0; i < sizes.size(); ++i) add(Range::of(base_of_memory(i), sizes[i]));
  return resets_;
}

}  // namespace mayfly::core::wasm

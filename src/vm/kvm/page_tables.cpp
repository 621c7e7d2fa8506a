#include "vm/kvm/page_tables.h"

#include <emmintrin.h>
#include <sys/mman.h>

#include <algorithm>
#include <bit>

#include "base/embedded.h"
#include "layout.h"
#include "vm/kvm/page_entry.h"
#include "vm/machine.h"

namespace mayfly::core::kvm {
namespace {

constexpr std::uint64_t directory_span = fan_out * chunk_size;
static_assert(MAYFLY_GATE == fan_out * directory_span, "the gate has the root's second entry to itself");

// The backend's own pages come first. The directories and the leaves are each one array.
enum Frame : std::uint64_t {
  root_frame = (MAYFLY_KVM_END - MAYFLY_GATE) / page_size,
  low_upper_frame,
  gate_upper_frame,
  gate_directory_frame,
  gate_leaf_frame,
  first_directory_frame,
};

constexpr bool takes_away(std::uint64_t before, std::uint64_t after) {
  const std::uint64_t lost = (before ^ no_execute) & ~(after ^ no_execute);
  return (before & present) && (lost & (present | writable | no_execute));
}

constexpr std::uint64_t group_pages = 64;
constexpr std::uint64_t group_size = group_pages * page_size;

constexpr Range group_at(std::uint64_t index) { return Range::of(GuestAddress{index * group_size}, group_size); }

/// A bit for each entry of a group. Every reset runs this, with the branch predictor cold from the exit.
std::uint64_t dirty_bits(const std::uint64_t* group) {
  std::uint64_t bits = 0;
#pragma GCC unroll 4
  for (std::uint64_t first = 0; first < group_pages; first += 16) {
    const auto* pairs = reinterpret_cast<const __m128i*>(group + first);
    auto four = [&](int pair) {  // the low halves of the entries, with each dirty bit spread over its half
      const __m128 low = _mm_shuffle_ps(_mm_castsi128_ps(pairs[pair]), _mm_castsi128_ps(pairs[pair + 1]), 0x88);
      return _mm_srai_epi32(_mm_slli_epi32(_mm_castps_si128(low), 31 - std::countr_zero(dirty)), 31);
    };
    const __m128i bytes = _mm_packs_epi16(_mm_packs_epi32(four(0), four(2)), _mm_packs_epi32(four(4), four(6)));
    bits |= static_cast<std::uint64_t>(_mm_movemask_epi8(bytes)) << first;
  }
  return bits;
}

}  // namespace

PageTables::PageTables(std::uint64_t capacity)
    : first_leaf_frame_(first_directory_frame + capacity / directory_span),
      frames_(Mapping::reserve((first_leaf_frame_ + capacity / chunk_size) * page_size, "a guest's page tables")) {
  table(root_frame)[0] = link_to(low_upper_frame);
  for (std::uint64_t i = 0; i < capacity / directory_span; ++i)
    table(low_upper_frame)[i] = link_to(first_directory_frame + i);
  map_system_pages();
}

void PageTables::map_system_pages() {
  table(root_frame)[1] = link_to(gate_upper_frame);
  table(gate_upper_frame)[0] = link_to(gate_directory_frame);
  table(gate_directory_frame)[0] = link_to(gate_leaf_frame);
  for (std::uint64_t address = MAYFLY_GATE; address < MAYFLY_KVM_END; address += page_size) {
    std::uint64_t flags = flags_for(address == MAYFLY_GATE ? Access::read_execute : Access::read);
    if (address == MAYFLY_KVM_GDT) flags = flags_for(Access::read_execute) & ~user;
    if (address == MAYFLY_KVM_STACK) flags = (flags_for(Access::read_write) & ~user) | dirty;
    table(gate_leaf_frame)[(address - MAYFLY_GATE) / page_size] = (address - MAYFLY_GATE) | flags;
  }
  for (auto code = embedded::kvm_gate(), rest = code; !rest.empty();) {
    const auto page = rest.first(std::min<std::size_t>(rest.size(), page_size));
    if (!is_zero(page)) std::ranges::copy(page, &physical_memory()[code.size() - rest.size()]);
    rest = rest.subspan(page.size());
  }
}

std::uint64_t PageTables::root() { return root_frame * page_size; }

std::span<std::byte> PageTables::system_bytes(std::uint64_t address) const {
  return physical_memory().subspan(address - MAYFLY_GATE, MAYFLY_KVM_END - address);
}

std::uint64_t* PageTables::table(std::uint64_t frame) const {
  return reinterpret_cast<std::uint64_t*>(&physical_memory()[frame * page_size]);
}

std::span<std::uint64_t> PageTables::entries(Range pages) const {
  return {table(first_leaf_frame_) + raw(pages.begin) / page_size, pages.size() / page_size};
}

void PageTables::track(Range pages) {
  for (std::uint32_t group = raw(pages.begin) / group_size; group_at(group).begin < pages.end; ++group) {
    const auto place = std::ranges::lower_bound(tracked_groups_, group);
    if (place == tracked_groups_.end() || *place != group) tracked_groups_.insert(place, group);
  }
}

std::span<const std::uint32_t> PageTables::tracked_in(Range range) const {
  return {std::ranges::lower_bound(tracked_groups_, raw(range.begin) / group_size),
          std::ranges::lower_bound(tracked_groups_, round_up(raw(range.end), group_size) / group_size)};
}

void PageTables::untrack_what_cannot_be_dirty(Range pages) {
  const auto groups = tracked_in(pages);
  const auto first = tracked_groups_.begin() + (groups.data() - tracked_groups_.data());
  const auto last = first + std::ssize(groups);
  auto cannot_be_dirty = [&](std::uint32_t group) {
    return std::ranges::none_of(entries(group_at(group)),
                                [](std::uint64_t entry) { return entry & (writable | dirty); });
  };
  tracked_groups_.erase(std::remove_if(first, last, cannot_be_dirty), last);
}

bool PageTables::map(Range pages, Access access) {
  const std::uint64_t chunk = raw(pages.begin) / chunk_size;
  table(first_directory_frame)[chunk] = link_to(first_leaf_frame_ + chunk);
  if (access == Access::read_write) track(pages);

  bool revoked = false;
  std::uint64_t next = (memory_base + raw(pages.begin)) | flags_for(access);
  for (std::uint64_t& entry : entries(pages)) {
    revoked |= takes_away(entry, next);
    entry = next | (entry & dirty);
    next += page_size;
  }
  if (revoked) untrack_what_cannot_be_dirty(pages);
  return revoked;
}

void PageTables::mark_written(Range pages) {
  std::uint64_t in_all = dirty;
  for (const std::uint64_t entry : entries(pages)) in_all &= entry;
  if (in_all) return;
  track(pages);
  for (std::uint64_t& entry : entries(pages)) entry |= dirty;
}

void PageTables::mark_clean(Range pages) {
  for (const std::uint32_t group : tracked_in(pages))
    for (std::uint64_t& entry : entries(group_at(group) & pages)) entry &= ~dirty;
}

void PageTables::list_written(Range range, std::vector<Range>& written) const {
  for (const std::uint32_t group : tracked_in(range)) {
    const GuestAddress base = group_at(group).begin;
    for (std::uint64_t bits = dirty_bits(entries(group_at(group)).data()); bits != 0;) {
      const int first = std::countr_zero(bits);
      const Range run = Range::of(base + first * page_size, std::countr_one(bits >> first) * page_size) & range;
      if (!run.empty()) append_range(written, run);
      bits &= bits + (1ULL << first);  // the carry clears the run
    }
  }
}

void PageTables::clear() {
  advise(physical_memory().subspan(first_leaf_frame_ * page_size), MADV_DONTNEED);
  tracked_groups_.clear();
}

}  // namespace mayfly::core::kvm

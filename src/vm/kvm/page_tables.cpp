#include "vm/kvm/page_tables.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>

#include "base/embedded.h"
#include "layout.h"
#include "vm/machine.h"

namespace mayfly::core::kvm {
namespace {

constexpr std::uint64_t present = 1 << 0;
constexpr std::uint64_t writable = 1 << 1;
constexpr std::uint64_t user = 1 << 2;
constexpr std::uint64_t accessed = 1 << 5;
constexpr std::uint64_t dirty = 1 << 6;
constexpr std::uint64_t no_execute = 1ULL << 63;

constexpr std::uint64_t fan_out = 512;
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

constexpr std::uint64_t link_to(std::uint64_t frame) {
  return frame * page_size | present | writable | user | accessed;
}

// Pages are born accessed, which saves the processor a write and lets a shadow MMU map neighbours together.
constexpr std::uint64_t flags_for(Access access) {
  switch (access) {
    case Access::read:
      return present | accessed | user | no_execute;
    case Access::read_write:
      return present | accessed | user | no_execute | writable;
    case Access::read_execute:
      return present | accessed | user;
    default:
      return no_execute;
  }
}

constexpr bool takes_away(std::uint64_t before, std::uint64_t after) {
  const std::uint64_t lost = (before ^ no_execute) & ~(after ^ no_execute);
  return (before & present) && (lost & (present | writable | no_execute));
}

constexpr Range chunk_at(std::uint64_t index) { return Range::of(GuestAddress{index * chunk_size}, chunk_size); }

std::uint64_t any_of(std::span<const std::uint64_t> entries) {
  return std::accumulate(entries.begin(), entries.end(), std::uint64_t{0}, std::bit_or());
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
  for (std::uint64_t chunk = raw(pages.begin) / chunk_size; chunk * chunk_size < raw(pages.end); ++chunk) {
    const auto place = std::ranges::lower_bound(tracked_chunks_, chunk);
    if (place == tracked_chunks_.end() || *place != chunk) tracked_chunks_.insert(place, chunk);
  }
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
  if (revoked && !(any_of(entries(chunk_at(chunk))) & (writable | dirty))) std::erase(tracked_chunks_, chunk);
  return revoked;
}

void PageTables::mark_written(Range pages) {
  if (pages.size() == page_size && (entries(pages)[0] & dirty)) return;
  track(pages);
  for (std::uint64_t& entry : entries(pages)) entry |= dirty;
}

void PageTables::mark_clean(Range pages) {
  for (const std::uint64_t chunk : tracked_chunks_)
    if (const Range part = chunk_at(chunk) & pages; !part.empty())
      for (std::uint64_t& entry : entries(part)) entry &= ~dirty;
}

void PageTables::list_written(Range range, std::vector<Range>& written) const {
  constexpr std::uint64_t group_size = 32 * page_size;  // most groups are clean, and a vector loop says so quickly
  range = range.widened();
  auto chunk = std::ranges::lower_bound(tracked_chunks_, raw(range.begin) / chunk_size);
  for (; chunk != tracked_chunks_.end() && chunk_at(*chunk).begin < range.end; ++chunk) {
    for (GuestAddress first = chunk_at(*chunk).begin; first < chunk_at(*chunk).end; first = first + group_size) {
      const std::uint64_t* group = entries({first, first}).data();
      if (!(any_of({group, group_size / page_size}) & dirty)) continue;
      for (std::uint64_t i = 0; i < group_size / page_size; ++i) {
        const Range page = Range::of(first + i * page_size, page_size);
        if ((group[i] & dirty) && range.contains(page)) append_range(written, page);
      }
    }
  }
}

void PageTables::clear() {
  advise(physical_memory().subspan(first_leaf_frame_ * page_size), MADV_DONTNEED);
  tracked_chunks_.clear();
}

}  // namespace mayfly::core::kvm

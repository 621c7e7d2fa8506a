#include "vm/kvm/sparse_tables.h"

#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>

#include "base/failure.h"
#include "vm/kvm/device.h"
#include "vm/kvm/page_entry.h"
#include "vm/machine.h"

namespace mayfly::core::kvm {
namespace {

constexpr std::uint64_t physical_base = 1ULL << 30;
constexpr std::uint64_t most_bytes = 2ULL << 30;
constexpr std::uint64_t slot_size = 64 << 20;

// A software MMU caps its shadow tables near 2% of the guest's pages, which suits only dense memory. This many keep
// some 8,000 small tenants warm, in at most 130 MiB of the kernel's memory.
constexpr unsigned long shadow_tables = 16384;

// Nothing can have cached an entry that was never accessed.
void replace(std::uint64_t& entry, std::uint64_t wanted, std::vector<Range>& revoked) {
  if ((entry | accessed) == (wanted | accessed)) return;
  if (entry & accessed) append_range(revoked, Range::of(GuestAddress{(entry & frame_bits) - memory_base}, page_size));
  entry = wanted;
}

std::uint64_t index_in_leaf(GuestAddress address) { return raw(address) / page_size % fan_out; }

}  // namespace

SparseTables::SparseTables(const Descriptor& vm, std::uint32_t first_slot, std::uint64_t* root)
    : vm_(vm), next_slot_(first_slot), root_(root), tables_(Mapping::reserve(most_bytes, "tenants' page tables")) {
  check(ioctl(vm_.get(), KVM_SET_NR_MMU_PAGES, shadow_tables), "size a VM's MMU");
}

std::uint64_t SparseTables::new_table() {
  if (used_bytes_ == most_bytes) fail(Status::busy, "the guest has no room for more page tables");
  if (used_bytes_ % slot_size == 0)
    add_slot(vm_, next_slot_++, physical_base + used_bytes_, tables_.bytes().subspan(used_bytes_, slot_size));
  return (physical_base + std::exchange(used_bytes_, used_bytes_ + page_size)) / page_size;
}

std::uint64_t* SparseTables::leaf_table(GuestAddress address, bool create) {
  std::uint64_t* table = root_;
  for (const int shift : {39, 30, 21}) {
    std::uint64_t& entry = table[(raw(address) >> shift) % fan_out];
    if (entry == 0 && !create) return nullptr;
    if (entry == 0) entry = link_to(new_table());
    table = reinterpret_cast<std::uint64_t*>(&tables_.bytes()[(entry & frame_bits) - physical_base]);
  }
  return table;
}

void SparseTables::alias(Range pages, GuestAddress frames, Access access, unsigned key, std::vector<Range>& revoked) {
  // Frames that are not writable are shared, and revoking one disturbs all who use it. So they are born unaccessed.
  const std::uint64_t flags = access == Access::read_write ? flags_for(access) | dirty : flags_for(access) & ~accessed;
  std::uint64_t* entry = leaf_table(pages.begin, true) + index_in_leaf(pages.begin);
  for (std::uint64_t offset = 0; offset < pages.size(); offset += page_size)
    replace(*entry++, (memory_base + raw(frames) + offset) | flags | std::uint64_t{key} << key_shift, revoked);
}

void SparseTables::unalias(Range pages, std::vector<Range>& revoked) {
  std::uint64_t* table = leaf_table(pages.begin, false);
  if (!table) return;
  for (std::uint64_t& entry : std::span(table + index_in_leaf(pages.begin), pages.size() / page_size))
    replace(entry, 0, revoked);
  if (pages.size() == chunk_size) advise(std::as_writable_bytes(std::span(table, fan_out)), MADV_DONTNEED);
}

}  // namespace mayfly::core::kvm

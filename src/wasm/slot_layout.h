#pragma once

#include <cstdint>
#include <optional>

namespace mayfly::core::wasm {

struct SlotRequest {
  std::uint64_t space_bytes;       // all the addresses that there are for slots
  std::uint64_t max_memory_bytes;  // what a slot must be able to hold
  std::uint64_t reach_bytes;       // how far from its slot's start a tenant's index can point
  std::uint64_t guard_bytes;       // and how much further a static offset can
  unsigned keys;                   // protection keys for tenants; none leaves guard regions to do all the work
};

/// Slot i starts at pre_guard_bytes + i * slot_bytes, and has stripe i % stripes.
struct SlotLayout {
  std::uint64_t slot_bytes;
  std::uint64_t slots;
  unsigned stripes;
  std::uint64_t pre_guard_bytes;
  std::uint64_t post_guard_bytes;
  std::uint64_t total_bytes;
};

/// The densest safe layout, or nothing if the request is misaligned, overflows, or leaves room for no slot.
/// Memory and reach must be whole Wasm pages (64 KiB), and the guard whole pages.
/// Slots start on multiples of chunk_size, so that no two share a page table.
std::optional<SlotLayout> lay_out_slots(const SlotRequest& request);

}  // namespace mayfly::core::wasm

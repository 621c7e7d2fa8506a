// The numbers are those of Table 1 in "Segue & ColorGuard" (Narayan and others, ASPLOS 2025).
#include "wasm/slot_layout.h"

#include <algorithm>

#include <rapidcheck.h>
#include <catch2/catch.hpp>

#include "vm/machine.h"
#include "wasm.h"
#include "wasm/group.h"

namespace mayfly::test {
namespace {

using core::wasm::lay_out_slots;
using core::wasm::SlotLayout;
using core::wasm::SlotRequest;

constexpr std::uint64_t kib = 1 << 10;
constexpr std::uint64_t mib = kib << 10;
constexpr std::uint64_t gib = mib << 10;
constexpr std::uint64_t tib = gib << 10;
constexpr std::uint64_t wasm_page = 64 * kib;

using Wide = unsigned __int128;  // so that the checks themselves cannot wrap

Wide zone_of(const SlotRequest& request) {
  return Wide{std::max(request.reach_bytes, request.max_memory_bytes)} + request.guard_bytes;
}

bool is_aligned(const SlotRequest& request) {
  return request.reach_bytes % wasm_page == 0 && request.max_memory_bytes % wasm_page == 0 &&
         request.guard_bytes % core::page_size == 0;
}

/// The first that does not hold, or 0.
int broken_invariant(const SlotRequest& request, const SlotLayout& layout) {
  const Wide slot = layout.slot_bytes;
  const Wide zone = zone_of(request);
  // Stripes stand in for all that must fault past a full memory: the guard, and the part of the reach beyond it.
  const Wide guard_region = zone - request.max_memory_bytes;
  const auto all_sizes = layout.slot_bytes | request.max_memory_bytes | layout.pre_guard_bytes |
                         layout.post_guard_bytes | layout.total_bytes;
  const std::array holds{
      layout.total_bytes == layout.pre_guard_bytes + slot * layout.slots + layout.post_guard_bytes,
      slot >= request.max_memory_bytes,
      all_sizes % core::page_size == 0 && (layout.slot_bytes | layout.pre_guard_bytes) % core::chunk_size == 0,
      layout.stripes >= 1 && layout.stripes <= std::max(request.keys, 1U) && layout.stripes <= layout.slots,
      layout.stripes <= guard_region / request.max_memory_bytes + 2,
      slot * layout.stripes >= zone && slot + layout.post_guard_bytes >= zone,
      request.reach_bytes % wasm_page == 0,
      request.max_memory_bytes % wasm_page == 0,
      request.guard_bytes % core::page_size == 0,
      request.reach_bytes <= layout.total_bytes && layout.total_bytes <= request.space_bytes,
  };
  const auto* broken = std::ranges::find(holds, false);
  return broken == holds.end() ? 0 : static_cast<int>(broken - holds.begin()) + 1;
}

std::uint64_t any_bits() { return *rc::gen::resize(rc::kNominalSize, rc::gen::arbitrary<std::uint64_t>()); }

/// Of any magnitude, or close to wrapping; and one time in eight, not a multiple of `unit`.
std::uint64_t any_size(std::uint64_t unit, unsigned usual_bits) {
  const auto kind = any_bits() % 8;
  std::uint64_t size = any_bits() >> (kind < 2 ? any_bits() % 64 : 64 - usual_bits + any_bits() % 12);
  if (kind == 2) size = ~size;
  return any_bits() % 8 == 0 ? size : size / unit * unit;
}

SlotRequest any_request() {
  return {.space_bytes = any_size(1, 47),
          .max_memory_bytes = any_size(wasm_page, 33),
          .reach_bytes = any_size(wasm_page, 33),
          .guard_bytes = any_size(core::page_size, 33),
          .keys = static_cast<unsigned>(any_bits() % 8 == 0 ? any_bits() : any_bits() % 17)};
}

std::uint64_t count_slots(std::uint64_t memory, unsigned keys) {
  return lay_out_slots({125 * tib, memory, 4 * gib, MAYFLY_WASM_GUARD, keys}).value_or(SlotLayout{}).slots;
}

}  // namespace

TEST_CASE("every layout keeps all ten invariants, and a request is refused only with cause") {
  std::size_t striped = 0;
  std::size_t guarded = 0;
  std::size_t misaligned = 0;
  std::size_t overflowing = 0;
  CHECK(rc::check([&] {
    for (int i = 0; i < 100; ++i) {
      const SlotRequest request = any_request();
      if (const auto layout = lay_out_slots(request)) {
        RC_ASSERT(broken_invariant(request, *layout) == 0);
        RC_ASSERT(request.space_bytes - layout->total_bytes < layout->slot_bytes);
        ++(layout->stripes > 1 ? striped : guarded);
      } else {
        const bool is_cramped = zone_of(request) + 2 * Wide{core::chunk_size} > request.space_bytes;
        RC_ASSERT(!is_aligned(request) || request.max_memory_bytes == 0 || is_cramped);
        misaligned += !is_aligned(request);
        overflowing += is_aligned(request) && zone_of(request) > UINT64_MAX;
      }
    }
  }));
  for (const std::size_t cases : {striped, guarded, misaligned, overflowing}) CHECK(cases > 50);
}

TEST_CASE("sums that would wrap are refused") {
  constexpr std::uint64_t huge = -wasm_page;
  CHECK_FALSE(lay_out_slots({UINT64_MAX, wasm_page, huge, wasm_page, 15}));
  CHECK_FALSE(lay_out_slots({UINT64_MAX, wasm_page, 4 * gib, huge, 15}));
  CHECK_FALSE(lay_out_slots({UINT64_MAX, huge, 0, 0, 0}));
}

TEST_CASE("keys give ten times as many slots of 400 MiB, and more than ColorGuard's 218,716") {
  const auto with_keys = core::wasm::slots_for(400 * mib, 15).slots;
  const auto without = core::wasm::slots_for(400 * mib, 0).slots;
  CAPTURE(with_keys, without);
  CHECK(with_keys >= 218'716);
  CHECK(without > 14'582);
  CHECK(with_keys >= 10 * without);
}

TEST_CASE("a larger memory never gets more slots, nor does another key give fewer") {
  for (std::uint64_t limit = wasm_page; limit < 4 * gib; limit *= 2) {
    for (unsigned keys = 0; keys < 15; ++keys) {
      const auto slots = count_slots(limit, keys);
      CHECK(count_slots(2 * limit, keys) <= slots);
      CHECK(count_slots(limit, keys + 1) >= slots);
    }
  }
}

}  // namespace mayfly::test

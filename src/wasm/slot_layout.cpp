// Where tenants' memories lie in a guest.
//
// Compiled Wasm does not check bounds. An index and a static offset can point anywhere in a *danger zone* of about
// 6 GiB from the start of its slot, so all of that zone but the tenant's own memory must fault.
//
// With guard regions, the rest of the zone is simply left unmapped, and a slot takes the whole zone:
//
//   [0 . . . . . . . . . . .][1 . . . . . . . . . . .][2 . . . . . . . . . . .]
//
// ColorGuard (Narayan and others, ASPLOS 2025) fills that waste with other tenants. Slots take protection keys in
// turn, as stripes, and a running tenant may use only its own key, so a neighbour's pages fault as if unmapped. It is
// safe as long as the next slot of the same stripe starts beyond the zone:
//
//   [0 a][1 b][2 c][3 d][4 e][5 a][6 b][7 c][8 d][9 e][10 a] . . . . . . . . .
//   |---- the zone of 0 ----|                         |---- the zone of 10 ---|
//
// Guard regions are the case of one stripe. The last slots have no neighbours to fill their zones, so a real guard
// follows them.
#include "wasm/slot_layout.h"

#include <algorithm>

#include "vm/machine.h"
#include "wasm/tenant_map.h"

namespace mayfly::core::wasm {
namespace {

constexpr unsigned most_keys = 15;  // x86 has 16, and key 0 is on all that belongs to no tenant

// Sums of 64-bit inputs cannot wrap in this, and a layout is kept only if it fits in the space, which has 64 bits.
using Wide = unsigned __int128;

Wide divide_up(Wide value, Wide unit) { return (value + unit - 1) / unit; }
Wide whole_chunks(Wide bytes) { return divide_up(bytes, chunk_size) * chunk_size; }

std::optional<SlotLayout> with_stripes(const SlotRequest& request, unsigned stripes) {
  const Wide zone = whole_chunks(Wide{std::max(request.reach_bytes, request.max_memory_bytes)} + request.guard_bytes);
  const Wide slot = whole_chunks(std::max(Wide{request.max_memory_bytes}, divide_up(zone, stripes)));
  const Wide before = chunk_size;  // no index is negative; this only parts the slots from what lies below
  const Wide after = zone - slot;
  if (before + stripes * slot + after > request.space_bytes) return std::nullopt;

  const Wide slots = (request.space_bytes - before - after) / slot;
  const auto narrow = [](Wide value) { return static_cast<std::uint64_t>(value); };
  return SlotLayout{.slot_bytes = narrow(slot),
                    .slots = narrow(slots),
                    .stripes = stripes,
                    .pre_guard_bytes = narrow(before),
                    .post_guard_bytes = narrow(after),
                    .total_bytes = narrow(before + slots * slot + after)};
}

}  // namespace

std::optional<SlotLayout> lay_out_slots(const SlotRequest& request) {
  if (request.max_memory_bytes == 0 || request.max_memory_bytes % wasm_page_size != 0 ||
      request.reach_bytes % wasm_page_size != 0 || request.guard_bytes % page_size != 0)
    return std::nullopt;

  std::optional<SlotLayout> best;
  for (unsigned stripes = 1; stripes <= std::clamp(request.keys, 1U, most_keys); ++stripes)
    if (const auto layout = with_stripes(request, stripes); layout && (!best || layout->slots > best->slots))
      best = layout;
  return best;
}

}  // namespace mayfly::core::wasm

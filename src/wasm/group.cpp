#include "wasm/group.h"

#include <bit>
#include <map>

#include "wasm/tenant_map.h"

namespace mayfly::core::wasm {

SlotLayout slots_for(std::uint64_t largest_memory, unsigned keys) {
  // Few sizes, so that tenants with different limits still share guests. Fifteen keys pack nothing smaller any tighter.
  constexpr std::uint64_t least = 400 << 20;
  const std::uint64_t size =
      largest_memory <= least ? least : std::bit_ceil(std::min(largest_memory, most_memory_bytes));
  const auto layout = lay_out_slots({.space_bytes = sparse_addresses.end - shared_addresses.end,
                                     .max_memory_bytes = raw(first_memory) + size,
                                     .reach_bytes = raw(first_memory) + most_memory_bytes,
                                     .guard_bytes = MAYFLY_WASM_GUARD,
                                     .keys = keys});
  if (!layout) fail(Status::system_error, "there is no layout for memories of {}", size_text(size));
  return *layout;
}

std::shared_ptr<Group> Group::find(const std::string& name, std::uint64_t largest_memory) {
  const SlotLayout layout = slots_for(largest_memory, protection_keys());
  auto group = std::make_shared<Group>(layout);
  if (name.empty()) return group;

  const std::scoped_lock lock(process_mutex());
  static auto* const named = new std::map<std::pair<std::string, std::uint64_t>, std::weak_ptr<Group>>;
  if (auto known = (*named)[{name, layout.slot_bytes}].lock()) return known;
  std::erase_if(*named, [](const auto& entry) { return entry.second.expired(); });
  (*named)[{name, layout.slot_bytes}] = group;
  return group;
}

std::optional<Group::Place> Group::place(std::uint32_t memories) {
  std::vector<std::weak_ptr<Guest>> known;
  {
    const std::scoped_lock lock(process_mutex());
    std::erase_if(guests_, [](const auto& guest) { return guest.expired(); });
    known = guests_;
  }
  auto try_in = [&](std::shared_ptr<Guest> guest) -> std::optional<Place> {
    Turns::Turn turn = guest && guest->is_alive() ? guest->try_enter() : Turns::Turn();
    const std::optional<Slots> slots = turn && guest->is_alive() ? guest->take_slots(memories) : std::nullopt;
    if (!slots) return std::nullopt;
    return Place{std::move(guest), std::move(turn), *slots};
  };
  for (const auto& guest : known)
    if (auto found = try_in(guest.lock())) return found;

  Charge charge;
  if (!charge.try_add_evicting(Guest::cost)) return std::nullopt;
  std::optional<Place> fresh = try_in(std::make_shared<Guest>(std::move(charge), layout_));
  if (!fresh) fail(Status::bad_argument, "a guest has no room for a tenant with {} memories", memories);
  const std::scoped_lock lock(process_mutex());
  guests_.push_back(fresh->guest);
  return fresh;
}

}  // namespace mayfly::core::wasm

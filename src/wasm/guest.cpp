#include "wasm/guest.h"

#include <algorithm>

#include "base/counters.h"
#include "base/embedded.h"
#include "wasm/tenant_memory.h"

namespace mayfly::core::wasm {
namespace {

// The engine has the first 4 GiB, like any native guest.
constexpr Range all_frames{GuestAddress{4ULL << 30}, GuestAddress{32ULL << 30}};

}  // namespace

const Program& Guest::engine() {
  // Its memory is for lists of pages to reset. Never destroyed: tenants may outlast main.
  static const auto* const program =
      new Program(Image::parse(embedded::engine(), nullptr), {.limits = {.memory_bytes = 256 << 20}});
  return *program;
}

Guest::Guest(Charge charge, const SlotLayout& layout)
    : layout_(layout),
      has_keys_(protection_keys() > 0),
      shell_(std::move(charge), raw(all_frames.end), Keys::all),
      frames_(all_frames),
      zeros_(take_frames(chunk_size)),
      next_in_stripe_(layout.stripes) {
  std::ranges::generate(next_in_stripe_, [slot = 0U]() mutable { return slot++; });
  shell_.bind(std::make_shared<const SavedGuest>(engine().load()));
  const CallOptions options;
  const Deadline deadline(Limits(), options);
  Call(engine(), shell_, options, deadline).perform([](Call& call) { call.start_up(); });
}

Guest::~Guest() {
  has_died_ = true;  // so the evicted do not tidy what is about to go
  evicted_.clear();
}

void Guest::destroy_evicted() {
  if (!has_evicted_) return;
  std::vector<std::unique_ptr<TenantMemory>> evicted;
  const std::scoped_lock lock(process_mutex());
  evicted.swap(evicted_);
  has_evicted_ = false;
}

Turns::Turn Guest::try_enter(Duration patience) {
  Turns::Turn turn = turns_.try_take(patience);
  if (turn) destroy_evicted();
  return turn;
}

// In this order, so that an eviction finds either the guest free or its holder yet to look.
void Guest::leave(Turns::Turn turn) {
  turn.unlock();
  if (has_evicted_) try_enter();
}

void Guest::evict(std::unique_ptr<TenantMemory> memory) {
  {
    const std::scoped_lock lock(process_mutex());
    evicted_.push_back(std::move(memory));
    has_evicted_ = true;
  }
  // The holder itself evicts when the budget is full, and cannot wait for its own turn to end.
  if (!try_enter() && is_entered_here()) destroy_evicted();
}

std::optional<Slots> Guest::take_slots(std::uint32_t count) {
  if (frames_.free_bytes() < all_frames.size() / 2) return std::nullopt;  // the rest is for its tenants to grow into
  if (std::vector<std::uint32_t>& used_before = free_slots_[count]; !used_before.empty()) {
    const Slots slots{used_before.back(), count};
    used_before.pop_back();
    return slots;
  }
  std::uint32_t& next = *std::ranges::min_element(next_in_stripe_);
  if (next + std::uint64_t{count - 1} * layout_.stripes >= layout_.slots) return std::nullopt;
  return Slots{std::exchange(next, next + count * layout_.stripes), count};
}

void Guest::give_back(Slots slots) { free_slots_[slots.count].push_back(slots.first); }

GuestAddress Guest::origin_of(Slots slots) const {
  return shared_addresses.end + layout_.pre_guard_bytes + slots.first * layout_.slot_bytes;
}

Range Guest::take_frames(std::uint64_t size) {
  const std::optional<Range> frames = frames_.take(size);
  if (!frames) fail(Status::busy, "the tenants of one guest have used its {} of memory", size_text(all_frames.size()));
  return *frames;
}

void Guest::give_back(Range frames) {
  shell_.machine().discard(frames);
  frames_.give_back(frames);
}

void Guest::hold(const std::shared_ptr<const SharedPages>& pages) {
  auto found = held_.find(pages->range().begin);
  if (found == held_.end()) {
    Held held{pages, Charge({.memory_bytes = pages->range().size()}), take_frames(pages->range().size())};
    for (const SharedPages::Part& part : pages->parts())
      std::ranges::copy(part.bytes, shell_.machine().frames(held.frames).subspan(part.offset).begin());
    found = held_.emplace(pages->range().begin, std::move(held)).first;
  }
  ++found->second.holders;
}

void Guest::let_go(const SharedPages& pages) {
  const auto found = held_.find(pages.range().begin);
  if (--found->second.holders > 0) return;
  for_each_part(pages.range(), chunk_size, [&](Range part) { shell_.machine().unalias(part); });
  give_back(found->second.frames);
  held_.erase(found);
}

GuestAddress Guest::frames_of(const SharedPages& pages) const { return held_.at(pages.range().begin).frames.begin; }

bool Guest::resolve_fault(GuestAddress address, Access wanted) {
  const auto next = held_.upper_bound(address);
  if (next == held_.begin()) return false;
  const auto& [begin, held] = *std::prev(next);
  bool is_allowed = false;
  for (const SharedPages::Part& part : held.pages->parts()) {
    const Range pages =
        Range::of(begin + part.offset, part.bytes.size()).widened() & Range::of(address, 1).widened(chunk_size);
    if (!pages.empty()) shell_.machine().alias(pages, held.frames.begin + (pages.begin - begin), part.access, 0);
    is_allowed |= pages.contains(address) && permits(part.access, wanted);
  }
  count(&Counters::page_faults);
  return is_allowed;
}

}  // namespace mayfly::core::wasm

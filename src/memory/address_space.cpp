#include "memory/address_space.h"

namespace mayfly::core {
namespace {

// Bounds the host's bookkeeping, as vm.max_map_count does on Linux.
constexpr std::size_t most_runs = 16384;

GuestAddress page_end(GuestAddress address) { return Range{address, address}.widened().end; }

}  // namespace

void AddressSpace::load(const Mappings& saved) {
  now_ = saved;
  changed_ = refused_ = false;
}

void AddressSpace::reset(const Mappings& saved) {
  if (changed_ || refused_) load(saved);
}

bool AddressSpace::can_split() const {
  return now_.mapped.runs() + now_.wiped.runs() + pager_.protections().runs() < most_runs;
}

void AddressSpace::set(Range range, bool mapped, Access access) {
  changed_ = true;
  now_.mapped.set(range, mapped);
  if (!now_.wiped.all(range, false)) now_.wiped.set(range, false);
  pager_.protect(range, access);
}

GuestAddress AddressSpace::set_break(GuestAddress wanted) {
  if (wanted < now_.arena.begin) return now_.program_break;
  const Range gained{page_end(now_.program_break), page_end(wanted)};
  if (wanted > now_.arena.end || !is_free(gained)) {
    refused_ = true;
    return now_.program_break;
  }
  if (gained.empty()) {
    release({gained.end, gained.begin});
  } else {
    set(gained, true, Access::read_write);
  }
  return now_.program_break = wanted;
}

std::optional<Range> AddressSpace::map(std::uint64_t size, Access access) {
  const GuestAddress floor = page_end(now_.program_break);
  if (size <= now_.arena.size() && can_split()) {
    size = round_up(size, page_size);
    for (GuestAddress top = now_.arena.end; top > floor;) {
      const auto [run, mapped] = now_.mapped.at(top - 1);
      if (!mapped && (run & Range{floor, top}).size() >= size) {
        set({top - size, top}, true, access);
        return Range{top - size, top};
      }
      top = run.begin;
    }
  }
  refused_ = true;
  return std::nullopt;
}

bool AddressSpace::map_at(Range range, Access access) {
  if (!now_.arena.contains(range) || !can_split()) return false;
  pager_.clear(range, Pager::Frames::free);
  set(range, true, access);
  return true;
}

bool AddressSpace::unmap(Range range) {
  if (!can_split() && now_.mapped.at(range.begin).range != range) return false;
  now_.mapped.for_each(range, [&](Range part, bool mapped) {
    if (!mapped) return;
    pager_.clear(part, Pager::Frames::free);
    set(part, false, Access::none);
  });
  return true;
}

void AddressSpace::release(Range range) {
  constexpr std::uint64_t most_kept_warm = 64 << 20;
  pager_.clear(range, range.size() <= most_kept_warm ? Pager::Frames::keep : Pager::Frames::free);
  set(range, false, Access::read_write);
}

bool AddressSpace::protect(Range range, Access access) {
  if (!is_mapped(range) || !can_split()) return false;
  pager_.protect(range, access);
  return true;
}

bool AddressSpace::clear(Range range) {
  if (!is_mapped(range)) return false;
  pager_.clear(range, Pager::Frames::free);
  return true;
}

bool AddressSpace::wipe_in_snapshots(Range range, bool wipe) {
  if (!is_mapped(range) || !can_split()) return false;
  changed_ = true;
  now_.wiped.set(range, wipe);
  return true;
}

bool AddressSpace::is_mapped(Range range) const { return now_.mapped.all(range, true); }

bool AddressSpace::is_free(Range range) const { return now_.arena.contains(range) && now_.mapped.all(range, false); }

std::optional<Access> AddressSpace::access(Range range) const {
  const Access first = pager_.protections().at(range.begin).value;
  if (!is_mapped(range) || !pager_.protections().all(range, first)) return std::nullopt;
  return first;
}

}  // namespace mayfly::core

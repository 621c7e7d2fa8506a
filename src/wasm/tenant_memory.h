// A tenant's pages.
//
// A page that the tenant has not written is a read-only alias of its snapshot's, or of zeros, and costs nothing. At the
// first write the host gives it a frame of its own. So the host knows exactly which pages are written: it counts them
// against the limit, and lists them for the engine to reset.
#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/budget.h"
#include "engine.h"
#include "memory/audit.h"
#include "vm/range_map.h"
#include "wasm/guest.h"
#include "wasm/tenant_map.h"

namespace mayfly::core::wasm {

/// Where ranges of a tenant are kept. A range's value is its distance from there, and odd; zero means nowhere.
using Placement = RangeMap<std::uint64_t>;

/// The pages of a tenant that are not zeros, frozen.
struct SavedPages {
  Placement places;  // at their shared addresses
  std::shared_ptr<const SharedPages> pages;
};

/// Unless it says otherwise, each member is for the holder of the guest's turn.
class TenantMemory {
 public:
  struct Limits {
    std::uint64_t memory_bytes;
    std::uint64_t stack_bytes;
  };

  /// Takes over the slots. `origin` is what unwritten pages hold.
  TenantMemory(Guest& guest, Slots slots, Limits limits, std::shared_ptr<const SavedPages> origin);
  TenantMemory(const TenantMemory&) = delete;
  TenantMemory& operator=(const TenantMemory&) = delete;
  ~TenantMemory();

  Slots slots() const { return slots_; }
  GuestAddress address_of(Offset offset) const { return base_ + raw(offset); }
  /// An address outside the tenant gives an offset at which nothing is mapped.
  Offset offset_of(GuestAddress address) const { return Offset{address - base_}; }
  Range stack() const { return {stack_top - limits_.stack_bytes, stack_top}; }
  Offset base_of_memory(std::size_t index) const { return first_memory + index * guest_.period(); }

  /// Keeps a module's code in the guest for as long as this object lives.
  void hold(const std::shared_ptr<const SharedPages>& pages);

  const std::vector<std::uint64_t>& memory_sizes() const { return memory_sizes_; }
  /// Adds memories, or grows or shrinks them. What a memory loses is zero when it is gained again.
  void set_memory_sizes(const std::vector<std::uint64_t>& sizes);

  /// These three need only the tenant's own turn. A range that the tenant cannot reach throws BadAddress.
  void read(Offset from, std::span<std::byte> into) const;
  SavedPages save() const;
  std::uint64_t written_bytes() const { return written_bytes_; }

  void write(Offset to, std::span<const std::byte> bytes);

  template <class T>
  T load(Offset from) const {
    T value;
    read(from, std::as_writable_bytes(std::span(&value, 1)));
    return value;
  }

  template <class T>
  void store(Offset to, const T& value) {
    write(to, std::as_bytes(std::span(&value, 1)));
  }

  /// Maps the page that the tenant faulted on, if it has a right to that. Fails at the memory limit.
  bool resolve_fault(Offset offset, Access wanted);

  /// Takes on the written pages of `other`, which has the same origin and sizes, in any guest.
  void copy_from(const TenantMemory& other);

  /// What the engine must copy to take the tenant back to its origin, whose memories have these sizes.
  std::span<const mayfly_engine_reset> plan_reset(const std::vector<std::uint64_t>& sizes);

 private:
  /// The whole area around `offset` that the tenant can reach, which is empty if it cannot reach that.
  Range area_at(Offset offset) const;
  void require(Range range) const;
  template <class Visitor>
  void for_each_written(Range range, Visitor visit) const;
  template <class Visitor>
  void for_each_source(Range range, Visitor visit) const;
  std::span<const std::byte> original(Range page) const;
  std::span<std::byte> frames(Range range, std::uint64_t place) const;

  void map(Range pages);
  void map_where_in_use(Range pages);
  void unmap(Range pages);
  void own(Range pages);
  void disown(Range pages);
  void make_room(Range pages);
  Range likely_writes(Range page, Range area) const;
  std::vector<Range> unchanged() const;

  Guest& guest_;
  Slots slots_;
  GuestAddress base_;
  Limits limits_;
  std::shared_ptr<const SavedPages> origin_;
  std::vector<const SharedPages*> held_;
  std::vector<std::uint64_t> memory_sizes_;

  Placement written_;  // in frames
  std::uint64_t written_bytes_ = 0;
  std::uint64_t limited_bytes_ = 0;  // those of them that count against the limit
  Range last_owned_;
  std::vector<Offset> chunks_;  // in order: those that have been mapped
  Charge charge_;

  std::vector<mayfly_engine_reset> resets_;
  bool resets_are_stale_ = true;
  AuditSchedule audits_;
};

}  // namespace mayfly::core::wasm

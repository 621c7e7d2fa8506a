// Paging, and the reset of memory.
//
// A machine's page tables are a cache of the protections here, filled a chunk at a time as the guest faults. So a
// large image or limit costs nothing until it is used, and a chunk that is only read is never searched for writes.
#pragma once

#include <memory>
#include <vector>

#include "base/budget.h"
#include "memory/audit.h"
#include "vm/machine.h"
#include "vm/range_map.h"

namespace mayfly::core {

/// A guest's memory as a snapshot holds it.
struct SavedMemory {
  std::shared_ptr<const Pages> pages;
  RangeMap<Access> protections;
};

class Pager {
 public:
  enum class Frames { keep, free };

  Pager(Machine& machine, std::uint64_t capacity);

  /// Becomes a clone of `saved`, which must last until the next `load`. Null leaves nothing.
  void load(const SavedMemory* saved);
  /// Goes back to what was loaded.
  void reset();
  /// After a reset: gives up the written pages, unless they are few.
  void shed();
  /// The memory as it is now, with zeros in the `wiped` ranges.
  SavedMemory save(const RangeMap<bool>& wiped) const;

  const RangeMap<Access>& protections() const { return protections_; }
  void protect(Range pages, Access access);
  /// Maps the page that a guest faulted on, if it has a right to that.
  bool resolve_fault(GuestAddress address, Access wanted);
  /// Makes pages zero. Kept frames cost memory, and save faults.
  void clear(Range pages, Frames frames);

  /// These two check no protection: that is GuestMemory's job.
  std::span<std::byte> writable(Range range);
  template <class Visitor>
  void for_each_span(Range range, Visitor visit) const {
    while (!range.empty()) {
      const std::span<const std::byte> bytes = machine_.readable(range);
      visit(bytes);
      range.begin = range.begin + bytes.size();
    }
  }

 private:
  enum class Chunk : std::uint8_t { absent, readable, writable };

  void set_chunk(std::uint64_t index, Chunk state);
  void map(Range pages, Access access, Chunk state);
  Range likely_writes(Range page) const;
  std::vector<Range> written(Range range) const;
  void restore_protections();
  void restore_pages(Range pages);
  std::uint64_t audit();
  void give_up(std::span<const Range> ranges);

  Machine& machine_;
  Range everything_;
  const SavedMemory* saved_ = nullptr;
  RangeMap<Access> protections_;
  bool protections_changed_ = false;
  std::vector<Chunk> chunks_;
  std::uint64_t writable_chunks_ = 0;
  Charge charge_;

  std::vector<Range> written_;  // a member only to save allocation
  AuditSchedule audits_;
};

}  // namespace mayfly::core

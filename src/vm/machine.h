// The backend interface. Nothing above it knows which backend it has.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "vm/address.h"
#include "vm/pages.h"

namespace mayfly::core {

/// What one page table spans. A machine's tables grow by this much at a time.
inline constexpr std::uint64_t chunk_size = 512 * page_size;

inline constexpr Range sparse_addresses{GuestAddress{1ULL << 40}, GuestAddress{111ULL << 40}};

struct Registers {
  /// In DWARF's order.
  enum Name { rax, rdx, rcx, rbx, rsi, rdi, rbp, rsp, r8, r9, r10, r11, r12, r13, r14, r15, rip, rflags, count };

  std::uint64_t& operator[](Name name) { return values.at(name); }
  std::uint64_t operator[](Name name) const { return values.at(name); }

  std::array<std::uint64_t, count> values{};
};

/// The processor's exception vectors.
enum class Vector : std::uint8_t {
  divide = 0,
  debug = 1,
  breakpoint = 3,
  invalid_opcode = 6,
  stack_segment = 12,
  general_protection = 13,
  page_fault = 14,
  x87 = 16,
  alignment = 17,
  simd = 19,
};

/// Why a guest came back to the host. If it broke its machine instead, `run` throws.
struct Exit {
  enum class Kind { doorbell, exception, stopped };

  static Exit exception(std::uint64_t vector, std::uint64_t error_code, GuestAddress address);

  Kind kind;
  Vector vector{};
  GuestAddress address{};  ///< of a page fault
  Access wanted{};         ///< likewise
  bool by_key = false;     ///< likewise: the page is mapped, but its protection key forbids the access
};

/// One processor in ring 3, and memory from address zero up to a fixed capacity. Above that lies the gate.
/// One thread at a time may use it. If anything here throws, the machine is of no more use.
class Machine {
 public:
  Machine() = default;
  Machine(const Machine&) = delete;
  Machine& operator=(const Machine&) = delete;
  virtual ~Machine() = default;

  /// Drops all memory for a copy-on-write clone of `pages`, of which nothing is mapped and nothing written.
  virtual void load(std::shared_ptr<const Pages> pages) = 0;
  /// Sets what the guest may do with whole pages in one chunk. Access::none unmaps them; their bytes stay.
  virtual void map(Range pages, Access access) = 0;

  /// The bytes at the start of `range`, as far as they are contiguous, whatever the guest's own access.
  virtual std::span<const std::byte> readable(Range range) const = 0;
  /// All the bytes of `range`, whose pages now count as written.
  virtual std::span<std::byte> writable(Range range) = 0;
  /// Like `writable`, for pages that the guest is expected to write: makes those writes cheap.
  virtual void expect_writes(Range pages) = 0;
  /// Appends, in order, the pages within `range` that the guest or the host may have written since they were loaded.
  virtual void list_written(Range range, std::vector<Range>& written) const = 0;
  /// Makes whole pages as they were loaded, and if it can, frees their memory and counts them as unwritten.
  virtual void revert(Range pages) = 0;

  // Sparse addresses lie far above the gate, and each page of them can show any frame. Frames are memory that is used
  // in no other way; `load` is not for a machine that has any.

  /// From any thread.
  virtual std::span<std::byte> frames(Range range) const = 0;
  /// Makes frames zero, and frees their memory. None may have an alias.
  virtual void discard(Range frames) = 0;
  /// Shows frames at sparse pages in one chunk. The machine may forget an alias, and the guest then faults there.
  virtual void alias(Range pages, GuestAddress frames, Access access, unsigned key) = 0;
  /// Takes away the aliases at pages in one chunk.
  virtual void unalias(Range pages) = 0;

  /// Abandons whatever the processor was doing. With a new call in the mailbox, the next `run` is sure to reach the
  /// gate's entry before any of the guest's own code.
  virtual void restart() = 0;
  /// Runs the guest from where it was. After an exception, that repeats the instruction. On some backends the first
  /// write to a page is a page fault, to be answered with `expect_writes`.
  virtual Exit run() = 0;
  /// From any thread: makes `run` give Exit::Kind::stopped, now or the next time. `restart` withdraws the request.
  virtual void stop() = 0;
  /// The guest's registers, after an exception or a stop.
  virtual Registers registers() const = 0;

  /// From any thread: the CPU time that the guest has used other than on the threads that called `run`.
  virtual std::chrono::nanoseconds remote_cpu_time() const = 0;
  /// False once the guest has left the machine in a state that `restart` cannot be trusted to clear.
  virtual bool is_sound() const = 0;
};

/// Adds `range` to ranges that are in order, as part of the last if they touch.
inline void append_range(std::vector<Range>& ranges, Range range) {
  if (!ranges.empty() && ranges.back().end == range.begin) {
    ranges.back().end = range.end;
  } else {
    ranges.push_back(range);
  }
}

inline std::uint64_t pages_in(std::span<const Range> ranges) {
  std::uint64_t bytes = 0;
  for (const Range range : ranges) bytes += range.size();
  return bytes / page_size;
}

inline Exit Exit::exception(std::uint64_t vector, std::uint64_t error_code, GuestAddress address) {
  constexpr std::uint64_t write = 1 << 1;
  constexpr std::uint64_t fetch = 1 << 4;
  constexpr std::uint64_t protection_key = 1 << 5;
  Access wanted = Access::read;
  if (error_code & write) wanted = Access::read_write;
  if (error_code & fetch) wanted = Access::read_execute;
  return {Kind::exception, static_cast<Vector>(vector), address, wanted, (error_code & protection_key) != 0};
}

}  // namespace mayfly::core

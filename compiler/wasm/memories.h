#pragma once

#include "wasm/builder.h"

namespace mayfly::translator {

/// An instruction that accesses a memory, with the index that it took from the stack.
struct Access {
  wabt::Opcode opcode;
  std::uint64_t offset;
  Value* index;
};

/// Emits the instructions of one memory.
class Memory {
 public:
  /// `first_base` is the base of the first memory, when Segue is off.
  Memory(Builder& b, Index memory, Value* first_base = nullptr) : b_(b), memory_(memory), first_base_(first_base) {}

  Value* load(const Access& access) const;
  void store(const Access& access, Value* value) const;
  Value* load_lane(const Access& access, Value* vector, unsigned lane) const;
  void store_lane(const Access& access, Value* vector, unsigned lane) const;

  Value* atomic_load(const Access& access) const;
  void atomic_store(const Access& access, Value* value) const;
  Value* atomic_modify(const Access& access, Value* operand) const;
  Value* atomic_compare_exchange(const Access& access, Value* expected, Value* replacement) const;
  Value* wait(const Access& access, Value* expected, Value* nanoseconds) const;
  Value* notify(const Access& access, Value* count) const;

  Value* pages() const;
  Value* grow(Value* pages) const;
  void fill(Value* first, Value* byte, Value* count) const;
  void copy(Value* to, const Memory& source, Value* from, Value* count) const;
  void init(Value* to, Index segment, Value* from, Value* count) const;

 private:
  Value* record() const;
  Value* base() const;
  Value* size() const;
  llvm::IntegerType* accessed_bits(const Access& access) const;
  Value* address(Value* index, std::uint64_t offset, std::uint64_t width) const;
  Value* address(const Access& access) const;
  Value* aligned_address(const Access& access) const;
  Value* atomic_bits(const Access& access) const;
  Value* checked_address(Value* first, Value* count) const;

  Builder& b_;
  Index memory_;
  Value* first_base_;
};

llvm::GlobalVariable* declare_data_segment(Builder& b, Index segment);

}  // namespace mayfly::translator

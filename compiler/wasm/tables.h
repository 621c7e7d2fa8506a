#pragma once

#include "wasm/builder.h"

namespace mayfly::translator {

/// Emits the instructions of one table.
class Table {
 public:
  Table(Builder& b, Index table);

  Value* size() const;
  Value* get(Value* element, mayfly_wasm_trap if_absent = MAYFLY_WASM_TABLE_OUT_OF_BOUNDS) const;
  void set(Value* element, Value* reference) const;
  Value* grow(Value* reference, Value* count) const;
  void fill(Value* first, Value* reference, Value* count) const;
  void copy(Value* to, const Table& source, Value* from, Value* count) const;
  void init(Value* to, Index segment, Value* from, Value* count) const;

 private:
  Value* address(Value* element) const;
  Value* checked_address(Value* first, Value* count) const;
  void write_each(Value* first, Value* count, llvm::function_ref<Value*(Value*)> reference) const;

  Builder& b_;
  Value* record_;
};

/// For each element, the place of its descriptor in the instance, or zero for null.
llvm::GlobalVariable* declare_element_segment(Builder& b, Index segment);

}  // namespace mayfly::translator

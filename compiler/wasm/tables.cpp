#include "wasm/tables.h"

#include "wasm/symbols.h"

namespace mayfly::translator {

Table::Table(Builder& b, Index table) : b_(b), record_(b.in_tenant(b.link_word(wabt::ExternalKind::Table, table))) {}

Value* Table::size() const {
  return b_.load(Region::sizes, b_.i32, b_.plus(record_, offsetof(mayfly_wasm_table, size)));
}

Value* Table::address(Value* element) const {
  Value* elements = b_.load(Region::instance, b_.i64, b_.plus(record_, offsetof(mayfly_wasm_table, elements)));
  return b_.CreateGEP(b_.i64, b_.in_tenant(elements), b_.widen(element));
}

Value* Table::checked_address(Value* first, Value* count) const {
  b_.require_range(first, count, size(), MAYFLY_WASM_TABLE_OUT_OF_BOUNDS);
  return address(first);
}

void Table::write_each(Value* first, Value* count, llvm::function_ref<Value*(Value*)> reference) const {
  b_.repeat(count, [&](Value* done) { b_.store(Region::tables, reference(done), b_.CreateGEP(b_.i64, first, done)); });
}

Value* Table::get(Value* element, mayfly_wasm_trap if_absent) const {
  b_.trap_if(b_.CreateICmpUGE(element, size()), if_absent);
  return b_.load(Region::tables, b_.i64, address(element));
}

void Table::set(Value* element, Value* reference) const {
  b_.store(Region::tables, reference, checked_address(element, b_.getInt32(1)));
}

Value* Table::grow(Value* reference, Value* count) const {
  Value* before = size();
  Value* capacity = b_.load(Region::instance, b_.i32, b_.plus(record_, offsetof(mayfly_wasm_table, capacity)));
  Value* fits = b_.CreateICmpULE(b_.CreateAdd(b_.widen(before), b_.widen(count)), b_.widen(capacity));
  Value* added = b_.CreateSelect(fits, count, b_.getInt32(0));
  write_each(address(before), added, [&](Value*) { return reference; });
  b_.store(Region::sizes, b_.CreateAdd(before, added), b_.plus(record_, offsetof(mayfly_wasm_table, size)));
  return b_.CreateSelect(fits, before, llvm::Constant::getAllOnesValue(b_.i32));
}

void Table::fill(Value* first, Value* reference, Value* count) const {
  write_each(checked_address(first, count), count, [&](Value*) { return reference; });
}

void Table::copy(Value* to, const Table& source, Value* from, Value* count) const {
  b_.call_service(MAYFLY_WASM_MEMMOVE, {checked_address(to, count), source.checked_address(from, count),
                                        b_.CreateMul(b_.widen(count), b_.getInt64(sizeof(std::uint64_t)))});
}

void Table::init(Value* to, Index segment, Value* from, Value* count) const {
  llvm::GlobalVariable* elements = declare_element_segment(b_, segment);
  Value* left = b_.size_of_segment(elements, b_.plan.layout.element_segment(segment));
  b_.require_range(from, count, left, MAYFLY_WASM_TABLE_OUT_OF_BOUNDS);
  write_each(checked_address(to, count), count, [&](Value* done) {
    Value* place = b_.widen(b_.CreateLoad(b_.i32, b_.CreateGEP(b_.i32, elements, b_.CreateAdd(b_.widen(from), done))));
    return b_.CreateSelect(b_.CreateIsNull(place), place, b_.CreateAdd(b_.instance_word(0), place));
  });
}

llvm::GlobalVariable* declare_element_segment(Builder& b, Index segment) {
  return b.declare_constant(symbols::element_segment(segment),
                            llvm::ArrayType::get(b.i32, b.plan.module.elem_segments[segment]->elem_exprs.size()));
}

}  // namespace mayfly::translator

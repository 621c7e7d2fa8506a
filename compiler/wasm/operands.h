#pragma once

#include "wasm/builder.h"
#include "wasm/memories.h"

namespace mayfly::translator {

/// Wasm's operand stack, as SSA values, and the instructions that need nothing more of a function than that.
class Operands {
 public:
  explicit Operands(Builder& b);

  void push(Value* value);
  void push(const Values& values) { llvm::append_range(stack_, values); }
  Value* pop() { return pop(1).front(); }
  /// In the order that they were pushed.
  Values pop(std::size_t count);
  Values top(std::size_t count) const;
  std::size_t height() const { return stack_.size(); }
  void cut_to(std::size_t height) { stack_.resize(height); }

  void emit(const wabt::Expr& expr);

 private:
  Memory memory(const wabt::Var& memory) const { return {b_, memory.index(), first_base_}; }
  void emit_access(const wabt::Expr& expr);
  void emit_bulk(const wabt::Expr& expr);
  void emit_table(const wabt::Expr& expr);
  Value* constant(const wabt::Const& value) const;
  Value* shuffle(const v128& lanes, const Values& operands) const;
  Value* get_global(Index global);

  Builder& b_;
  Value* first_base_ = nullptr;
  std::vector<Value*> stack_;
};

/// The value of a constant expression.
Value* evaluate(Builder& b, const wabt::ExprList& expression);
void set_global(Builder& b, Index global, Value* value);

/// An instruction as the class that its type stands for.
template <class Instruction>
const Instruction& as(const wabt::Expr& expr) {
  return static_cast<const Instruction&>(expr);
}

}  // namespace mayfly::translator

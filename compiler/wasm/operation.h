// Wasm names its numeric instructions by a rule: i32x4.extmul_low_i16x8_s is the operation `extmul_low`, signed, from
// i16x8 to i32x4. So each operation is written once, for every shape that it has.
#pragma once

#include <llvm/ADT/StringMap.h>

#include "wasm/builder.h"

namespace mayfly::translator {

struct Operation {
  Builder& b;
  llvm::Type* shape;  ///< that begins the name
  bool is_signed;
  unsigned lane;
  /// The operands. A v128 has the lanes of the source shape if the name gives one, or else those of `shape`.
  Value *x, *y, *z;

  llvm::Type* source() const { return x->getType(); }
  bool is_float() const { return shape->isFPOrFPVectorTy(); }
  unsigned bits() const { return shape->getScalarSizeInBits(); }
  /// Integers as wide as the lanes of `shape`.
  llvm::Type* integers() const { return shape->getWithNewType(b.getIntNTy(bits())); }
  llvm::Constant* integer(std::int64_t value) const { return llvm::ConstantInt::getSigned(shape, value); }
  llvm::Constant* source_float(double value) const { return llvm::ConstantFP::get(source(), value); }

  Value* unary(llvm::Intrinsic::ID id) const { return b.CreateUnaryIntrinsic(id, x); }
  Value* binary(llvm::Intrinsic::ID id) const { return b.CreateBinaryIntrinsic(id, x, y); }
  /// Arithmetic must quiet a signalling NaN, so LLVM must not see that `x * 1` is `x`. See lowering.cpp.
  Value* fenced(Value* operand) const { return b.CreateArithmeticFence(operand, operand->getType()); }
};

using Operations = llvm::StringMap<Value* (*)(const Operation&)>;

/// Those that SIMD alone has.
const Operations& vector_operations();
Value* saturating_vector_truncation(const Operation& o);

}  // namespace mayfly::translator

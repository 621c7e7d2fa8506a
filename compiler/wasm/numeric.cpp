// Nothing here may be undefined in LLVM: counts are masked, and operands that would be are trapped on first.
#include "wasm/numeric.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/IntrinsicsX86.h>

#include <cmath>

#include "wasm/operation.h"
#include "wasm/refusal.h"

namespace mayfly::translator {
namespace {

namespace intrinsic = llvm::Intrinsic;
using llvm::CmpInst;
using llvm::Instruction;

Value* as_truth(const Operation& o, Value* condition) {
  return o.shape->isVectorTy() ? o.b.CreateSExt(condition, o.integers()) : o.b.CreateZExt(condition, o.b.i32);
}

template <CmpInst::Predicate floats, CmpInst::Predicate signed_integers, CmpInst::Predicate unsigned_integers>
Value* compare(const Operation& o) {
  const auto integers = o.is_signed ? signed_integers : unsigned_integers;
  return as_truth(o, o.b.CreateCmp(o.is_float() ? floats : integers, o.x, o.y));
}

Value* float_arithmetic(const Operation& o, Instruction::BinaryOps operation) {
  Value* left = o.fenced(o.x);
  return o.b.CreateBinOp(operation, left, o.fenced(o.y));
}

template <Instruction::BinaryOps floats, Instruction::BinaryOps integers>
Value* arithmetic(const Operation& o) {
  return o.is_float() ? float_arithmetic(o, floats) : o.b.CreateBinOp(integers, o.x, o.y);
}

template <intrinsic::ID id>
Value* float_function(const Operation& o) {
  return o.b.CreateUnaryIntrinsic(id, o.fenced(o.x));
}

Value* divide(const Operation& o) {
  if (o.is_float()) return float_arithmetic(o, Instruction::FDiv);
  o.b.trap_if(o.b.CreateIsNull(o.y), MAYFLY_WASM_DIVIDE_BY_ZERO);
  if (!o.is_signed) return o.b.CreateUDiv(o.x, o.y);
  o.b.rarely(o.b.CreateICmpEQ(o.y, o.integer(-1)), [&] {
    o.b.trap_if(o.b.CreateICmpEQ(o.x, o.integer(llvm::minIntN(o.bits()))), MAYFLY_WASM_INTEGER_OVERFLOW);
  });
  return o.b.CreateSDiv(o.x, o.y);
}

Value* remainder(const Operation& o) {
  o.b.trap_if(o.b.CreateIsNull(o.y), MAYFLY_WASM_DIVIDE_BY_ZERO);
  if (!o.is_signed) return o.b.CreateURem(o.x, o.y);
  // Dividing by -1 may overflow, and by 1 leaves the same.
  return o.b.CreateSRem(o.x, o.b.CreateSelect(o.b.CreateICmpEQ(o.y, o.integer(-1)), o.integer(1), o.y));
}

Value* shift_count(const Operation& o) {
  Value* count = o.b.CreateZExtOrTrunc(o.b.CreateAnd(o.y, o.bits() - 1), o.shape->getScalarType());
  const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(o.shape);
  return vector ? o.b.CreateVectorSplat(vector->getNumElements(), count) : count;
}

/// x86 returns its second operand for equal ones and for a NaN. Asking both ways round settles the sign of a zero.
Value* float_extreme(const Operation& o, CmpInst::Predicate wins, Instruction::BinaryOps merge_zeros) {
  Builder& b = o.b;
  Value* one = b.CreateBitCast(b.CreateSelect(b.CreateFCmp(wins, o.x, o.y), o.x, o.y), o.integers());
  Value* other = b.CreateBitCast(b.CreateSelect(b.CreateFCmp(wins, o.y, o.x), o.y, o.x), o.integers());
  Value* merged = b.CreateBitCast(b.CreateBinOp(merge_zeros, one, other), o.shape);
  return b.CreateSelect(b.CreateFCmpUNO(o.x, o.y), llvm::ConstantFP::getQNaN(o.shape), merged);
}

Value* minimum(const Operation& o) {
  if (o.is_float()) return float_extreme(o, CmpInst::FCMP_OLT, Instruction::Or);
  return o.binary(o.is_signed ? intrinsic::smin : intrinsic::umin);
}

Value* maximum(const Operation& o) {
  if (o.is_float()) return float_extreme(o, CmpInst::FCMP_OGT, Instruction::And);
  return o.binary(o.is_signed ? intrinsic::smax : intrinsic::umax);
}

Value* truncate(const Operation& o) {
  if (o.is_float()) return float_function<intrinsic::trunc>(o);
  Builder& b = o.b;
  const double beyond = std::ldexp(1, static_cast<int>(o.bits()) - o.is_signed);
  // The nearest value below the range: one less than its start, or where that cannot be told apart, the next float.
  llvm::APFloat below = llvm::cast<llvm::ConstantFP>(o.source_float(o.is_signed ? -beyond - 1 : -1))->getValue();
  if (below.isExactlyValue(-beyond)) below.next(/*nextDown=*/true);
  const auto fail = [&] {
    b.trap(b.CreateSelect(b.CreateFCmpUNO(o.x, o.x), b.getInt32(MAYFLY_WASM_INVALID_CONVERSION),
                          b.getInt32(MAYFLY_WASM_INTEGER_OVERFLOW)));
  };
  b.rarely(b.CreateFCmpULE(o.x, llvm::ConstantFP::get(o.source(), below)), fail);
  b.rarely(b.CreateFCmpUGE(o.x, o.source_float(beyond)), fail);
  return o.is_signed ? b.CreateFPToSI(o.x, o.shape) : b.CreateFPToUI(o.x, o.shape);
}

Value* saturating_truncation(const Operation& o) {
  if (o.shape->isVectorTy()) return saturating_vector_truncation(o);
  // x86 gives the lowest signed integer for whatever it cannot convert. Few values need more than that one instruction.
  Builder& b = o.b;
  const bool is_narrow = o.is_signed && o.bits() == 32;
  const auto from_float = is_narrow ? intrinsic::x86_sse_cvttss2si : intrinsic::x86_sse_cvttss2si64;
  const auto from_double = is_narrow ? intrinsic::x86_sse2_cvttsd2si : intrinsic::x86_sse2_cvttsd2si64;
  Value* quick = b.CreateIntrinsic(o.source()->isFloatTy() ? from_float : from_double,
                                   {b.CreateInsertElement(Builder::v128_of(o.source()), o.x, b.getInt32(0))});
  Value* is_doubtful = o.is_signed ? b.CreateICmpEQ(quick, o.integer(llvm::minIntN(o.bits())))
                                   : b.CreateICmpUGT(quick, b.getInt64(o.bits() == 32 ? UINT32_MAX : INT64_MAX));
  Value* result = b.variable(o.shape);
  b.CreateStore(b.CreateTrunc(quick, o.shape), result);
  b.rarely(is_doubtful, [&] {
    b.CreateStore(b.CreateIntrinsic(o.shape, o.is_signed ? intrinsic::fptosi_sat : intrinsic::fptoui_sat, o.x), result);
  });
  return b.CreateLoad(o.shape, result);
}

template <unsigned bits>
Value* extend_sign(const Operation& o) {
  return o.b.CreateSExt(o.b.CreateTrunc(o.x, o.b.getIntNTy(bits)), o.shape);
}

template <intrinsic::ID id>
Value* defined_for_all(const Operation& o) {
  return o.b.CreateBinaryIntrinsic(id, o.x, /*is_poison*/ o.b.getFalse());
}

const Operations& common_operations() {
  using O = const Operation&;
  static const Operations operations{
      {"eqz", [](O o) { return as_truth(o, o.b.CreateIsNull(o.x)); }},
      {"eq", compare<CmpInst::FCMP_OEQ, CmpInst::ICMP_EQ, CmpInst::ICMP_EQ>},
      {"ne", compare<CmpInst::FCMP_UNE, CmpInst::ICMP_NE, CmpInst::ICMP_NE>},
      {"lt", compare<CmpInst::FCMP_OLT, CmpInst::ICMP_SLT, CmpInst::ICMP_ULT>},
      {"gt", compare<CmpInst::FCMP_OGT, CmpInst::ICMP_SGT, CmpInst::ICMP_UGT>},
      {"le", compare<CmpInst::FCMP_OLE, CmpInst::ICMP_SLE, CmpInst::ICMP_ULE>},
      {"ge", compare<CmpInst::FCMP_OGE, CmpInst::ICMP_SGE, CmpInst::ICMP_UGE>},

      {"add", arithmetic<Instruction::FAdd, Instruction::Add>},
      {"sub", arithmetic<Instruction::FSub, Instruction::Sub>},
      {"mul", arithmetic<Instruction::FMul, Instruction::Mul>},
      {"div", divide},
      {"rem", remainder},
      {"min", minimum},
      {"max", maximum},
      {"neg", [](O o) { return o.is_float() ? o.b.CreateFNeg(o.x) : o.b.CreateNeg(o.x); }},
      {"abs", [](O o) { return o.is_float() ? o.unary(intrinsic::fabs) : defined_for_all<intrinsic::abs>(o); }},

      {"and", [](O o) { return o.b.CreateAnd(o.x, o.y); }},
      {"or", [](O o) { return o.b.CreateOr(o.x, o.y); }},
      {"xor", [](O o) { return o.b.CreateXor(o.x, o.y); }},
      {"shl", [](O o) { return o.b.CreateShl(o.x, shift_count(o)); }},
      {"shr",
       [](O o) { return o.b.CreateBinOp(o.is_signed ? Instruction::AShr : Instruction::LShr, o.x, shift_count(o)); }},
      {"rotl", [](O o) -> Value* { return o.b.CreateIntrinsic(o.shape, intrinsic::fshl, {o.x, o.x, o.y}); }},
      {"rotr", [](O o) -> Value* { return o.b.CreateIntrinsic(o.shape, intrinsic::fshr, {o.x, o.x, o.y}); }},
      {"clz", defined_for_all<intrinsic::ctlz>},
      {"ctz", defined_for_all<intrinsic::cttz>},
      {"popcnt", [](O o) { return o.unary(intrinsic::ctpop); }},

      {"ceil", float_function<intrinsic::ceil>},
      {"floor", float_function<intrinsic::floor>},
      {"nearest", float_function<intrinsic::roundeven>},
      {"sqrt", float_function<intrinsic::sqrt>},
      {"copysign", [](O o) { return o.binary(intrinsic::copysign); }},

      {"trunc", truncate},
      {"trunc_sat", saturating_truncation},
      {"wrap", [](O o) { return o.b.CreateTrunc(o.x, o.shape); }},
      {"extend", [](O o) { return o.b.CreateIntCast(o.x, o.shape, o.is_signed); }},
      {"extend8", extend_sign<8>},
      {"extend16", extend_sign<16>},
      {"extend32", extend_sign<32>},
      {"convert", [](O o) { return o.is_signed ? o.b.CreateSIToFP(o.x, o.shape) : o.b.CreateUIToFP(o.x, o.shape); }},
      {"demote", [](O o) { return o.b.CreateFPTrunc(o.fenced(o.x), o.shape); }},
      {"promote", [](O o) { return o.b.CreateFPExt(o.fenced(o.x), o.shape); }},
      {"reinterpret", [](O o) { return o.b.CreateBitCast(o.x, o.shape); }},
  };
  return operations;
}

/// The type that a word such as f32 or i16x8 names, if it names one.
llvm::Type* shape_named(Builder& b, llvm::StringRef word) {
  if (word == "v128") return b.type_of(wabt::Type::V128);
  const bool is_float = word.consume_front("f");
  unsigned bits = 0;
  if ((!is_float && !word.consume_front("i")) || word.consumeInteger(10, bits)) return nullptr;
  llvm::Type* lane = is_float ? b.type_of(bits == 32 ? wabt::Type::F32 : wabt::Type::F64) : b.getIntNTy(bits);
  return word.empty() ? lane : Builder::v128_of(lane);
}

}  // namespace

Value* emit_numeric(Builder& b, wabt::Opcode opcode, const Values& operands, unsigned lane) {
  const auto [shape, words] = llvm::StringRef(opcode.GetName()).split('.');
  Operation operation{.b = b, .shape = shape_named(b, shape), .lane = lane};
  llvm::Type* source = operation.shape;
  llvm::SmallVector<llvm::StringRef> stem;
  for (const llvm::StringRef word : llvm::split(words, '_')) {
    if (word == "s" || word == "u")
      operation.is_signed = word == "s";
    else if (llvm::Type* named = shape_named(b, word))
      source = named;
    else
      stem.push_back(word);
  }
  for (const auto [operand, place] : llvm::zip(operands, std::array{&operation.x, &operation.y, &operation.z}))
    *place = operand->getType()->isVectorTy() ? b.CreateBitCast(operand, source) : operand;

  const std::string name = llvm::join(stem, "_");
  auto* emit = common_operations().lookup(name);
  if (!emit) emit = vector_operations().lookup(name);
  if (!emit) refuse(llvm::Twine("the module uses ") + opcode.GetName() + ", which Mayfly does not support");
  return emit(operation);
}

}  // namespace mayfly::translator

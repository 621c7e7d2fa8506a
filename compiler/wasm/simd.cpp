// Most of SIMD is plain vector IR. Where LLVM would work lane by lane, this names the x86 instruction instead.
#include <llvm/IR/IntrinsicsX86.h>

#include <cmath>

#include "wasm/operation.h"

namespace mayfly::translator {
namespace {

using namespace llvm::Intrinsic;

unsigned lanes_of(llvm::Type* vector) { return llvm::cast<llvm::FixedVectorType>(vector)->getNumElements(); }

/// Half of the lanes, from `first`.
Value* half_of(Builder& b, Value* vector, unsigned first) {
  llvm::SmallVector<int> lanes;
  for (unsigned lane = 0; lane < lanes_of(vector->getType()) / 2; ++lane)
    lanes.push_back(static_cast<int>(first + lane));
  return b.CreateShuffleVector(vector, lanes);
}

Value* with_zeros_above(Builder& b, Value* two_lanes) {
  return b.CreateShuffleVector(two_lanes, llvm::Constant::getNullValue(two_lanes->getType()), {0, 1, 2, 3});
}

Value* extended_half(const Operation& o, Value* vector, bool is_high) {
  return o.b.CreateIntCast(half_of(o.b, vector, is_high ? lanes_of(o.shape) : 0), o.shape, o.is_signed);
}

template <bool is_high>
Value* extended_product(const Operation& o) {
  Value* left = extended_half(o, o.x, is_high);
  return o.b.CreateMul(left, extended_half(o, o.y, is_high));
}

Value* x86(const Operation& o, ID id, llvm::ArrayRef<Value*> operands) { return o.b.CreateIntrinsic(id, operands); }

Value* add_pairs(const Operation& o) {
  Builder& b = o.b;
  Value* ones = llvm::ConstantInt::get(o.source(), 1);
  // pmaddubsw takes its first operand as unsigned, and its second as signed.
  if (o.bits() == 16) return x86(o, x86_ssse3_pmadd_ub_sw_128, {o.is_signed ? ones : o.x, o.is_signed ? o.x : ones});
  if (o.is_signed) return x86(o, x86_sse2_pmadd_wd, {o.x, ones});
  Value* pairs = b.CreateBitCast(o.x, o.shape);
  Value* low = b.CreateAnd(pairs, 0xffff);
  return b.CreateAdd(low, b.CreateLShr(pairs, 16));
}

Value* narrow(const Operation& o) {
  if (o.bits() == 8) return x86(o, o.is_signed ? x86_sse2_packsswb_128 : x86_sse2_packuswb_128, {o.x, o.y});
  return x86(o, o.is_signed ? x86_sse2_packssdw_128 : x86_sse41_packusdw, {o.x, o.y});
}

/// pshufb gives zero when an index has its top bit set, which this arranges for all of those past the end.
Value* swizzle(const Operation& o) {
  return x86(o, x86_ssse3_pshuf_b_128, {o.x, o.b.CreateBinaryIntrinsic(uadd_sat, o.y, o.integer(0x70))});
}

/// pmulhrsw gives the lowest value in the one case that should saturate, and in no other.
Value* q15_product(const Operation& o) {
  Value* product = x86(o, x86_ssse3_pmul_hr_sw_128, {o.x, o.y});
  return o.b.CreateXor(product, o.b.CreateSExt(o.b.CreateICmpEQ(product, o.integer(INT16_MIN)), o.shape));
}

/// A bit for each lane.
Value* gather_bits(const Operation& o, Value* conditions) {
  return o.b.CreateBitCast(conditions, o.b.getIntNTy(lanes_of(o.shape)));
}

Value* to_lane(const Operation& o, Value* scalar) {
  return o.is_float() ? scalar : o.b.CreateTrunc(scalar, o.shape->getScalarType());
}

Value* extract_lane(const Operation& o) {
  Value* lane = o.b.CreateExtractElement(o.x, o.lane);
  return o.bits() < 32 ? o.b.CreateIntCast(lane, o.b.i32, o.is_signed) : lane;
}

Value* select_bits(const Operation& o) {
  Value* chosen = o.b.CreateAnd(o.x, o.z);
  return o.b.CreateOr(chosen, o.b.CreateAnd(o.y, o.b.CreateNot(o.z)));
}

Value* at_least(const Operation& o, Value* floats, double lowest) {
  return o.b.CreateSelect(o.b.CreateFCmpOGT(floats, o.source_float(lowest)), floats, o.source_float(lowest));
}

Value* without_nans(const Operation& o) {
  return o.b.CreateSelect(o.b.CreateFCmpORD(o.x, o.x), o.x, o.source_float(0));
}

/// A double holds either end of the range exactly, so it can be clamped first.
Value* truncate_doubles(const Operation& o) {
  Builder& b = o.b;
  Value* highest = o.source_float(o.is_signed ? double{INT32_MAX} : double{UINT32_MAX});
  Value* raised = o.is_signed ? at_least(o, without_nans(o), INT32_MIN) : at_least(o, o.x, 0);
  Value* clamped = b.CreateSelect(b.CreateFCmpOLT(raised, highest), raised, highest);
  llvm::Type* two = o.source()->getWithNewType(b.i32);
  return with_zeros_above(b, o.is_signed ? b.CreateFPToSI(clamped, two) : b.CreateFPToUI(clamped, two));
}

Value* convert_low(const Operation& o) {
  Value* low = half_of(o.b, o.x, 0);
  return o.is_signed ? o.b.CreateSIToFP(low, o.shape) : o.b.CreateUIToFP(low, o.shape);
}

Value* demote_doubles(const Operation& o) {
  return with_zeros_above(o.b, o.b.CreateFPTrunc(o.fenced(o.x), o.source()->getWithNewType(o.b.getFloatTy())));
}

}  // namespace

// cvttps2dq gives the lowest integer for all that is out of range.
Value* saturating_vector_truncation(const Operation& o) {
  Builder& b = o.b;
  const auto reaches = [&](int power) {
    return b.CreateSExt(b.CreateFCmpOGE(o.x, o.source_float(std::ldexp(1, power))), o.shape);
  };
  Value* floats = o.is_signed ? without_nans(o) : at_least(o, o.x, 0);
  Value* low = x86(o, x86_sse2_cvttps2dq, floats);
  if (o.is_signed) return b.CreateXor(low, reaches(31));
  Value* excess = x86(o, x86_sse2_cvttps2dq, b.CreateFSub(floats, o.source_float(std::ldexp(1, 31))));
  Value* unsaturated = b.CreateOr(low, b.CreateAnd(excess, b.CreateAShr(low, 31)));
  return b.CreateOr(unsaturated, reaches(32));
}

const Operations& vector_operations() {
  using O = const Operation&;
  static const Operations operations{
      {"not", [](O o) { return o.b.CreateNot(o.x); }},
      {"andnot", [](O o) { return o.b.CreateAnd(o.x, o.b.CreateNot(o.y)); }},
      {"bitselect", select_bits},
      {"any_true",
       [](O o) { return o.b.CreateZExt(o.b.CreateIsNotNull(gather_bits(o, o.b.CreateIsNotNull(o.x))), o.b.i32); }},
      {"all_true",
       [](O o) { return o.b.CreateZExt(o.b.CreateIsNull(gather_bits(o, o.b.CreateIsNull(o.x))), o.b.i32); }},
      {"bitmask", [](O o) { return o.b.CreateZExt(gather_bits(o, o.b.CreateIsNeg(o.x)), o.b.i32); }},

      {"splat", [](O o) { return o.b.CreateVectorSplat(lanes_of(o.shape), to_lane(o, o.x)); }},
      {"extract_lane", extract_lane},
      {"replace_lane", [](O o) { return o.b.CreateInsertElement(o.x, to_lane(o, o.y), o.lane); }},
      {"swizzle", swizzle},

      {"add_sat", [](O o) { return o.binary(o.is_signed ? sadd_sat : uadd_sat); }},
      {"sub_sat", [](O o) { return o.binary(o.is_signed ? ssub_sat : usub_sat); }},
      {"avgr", [](O o) { return x86(o, o.bits() == 8 ? x86_sse2_pavg_b : x86_sse2_pavg_w, {o.x, o.y}); }},
      {"q15mulr_sat", q15_product},
      {"dot", [](O o) { return x86(o, x86_sse2_pmadd_wd, {o.x, o.y}); }},
      {"pmin", [](O o) { return o.b.CreateSelect(o.b.CreateFCmpOLT(o.y, o.x), o.y, o.x); }},
      {"pmax", [](O o) { return o.b.CreateSelect(o.b.CreateFCmpOLT(o.x, o.y), o.y, o.x); }},

      {"narrow", narrow},
      {"extend_low", [](O o) { return extended_half(o, o.x, false); }},
      {"extend_high", [](O o) { return extended_half(o, o.x, true); }},
      {"extmul_low", extended_product<false>},
      {"extmul_high", extended_product<true>},
      {"extadd_pairwise", add_pairs},
      {"trunc_sat_zero", truncate_doubles},
      {"convert_low", convert_low},
      {"demote_zero", demote_doubles},
      {"promote_low", [](O o) { return o.b.CreateFPExt(half_of(o.b, o.fenced(o.x), 0), o.shape); }},
  };
  return operations;
}

}  // namespace mayfly::translator

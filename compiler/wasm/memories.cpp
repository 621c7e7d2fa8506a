// An access has no bounds check: whatever a 32-bit index and a static offset can reach is the memory, or faults.
//
// Every access is volatile, which is what makes that fault exact. LLVM may not remove one, move it past another, or
// change its width, and it infers nothing from one. It may still make it an operand of the instruction that uses it.
#include "wasm/memories.h"

#include <llvm/ADT/StringSwitch.h>

#include "wasm/symbols.h"

namespace mayfly::translator {
namespace {

constexpr auto in_order = llvm::AtomicOrdering::SequentiallyConsistent;
constexpr std::uint64_t largest_memory = 1ULL << 32;
constexpr unsigned page_bits = 16;

/// Short runs of a known length are a few accesses, which costs less than a check and a call.
constexpr std::uint64_t longest_inline_run = 128;

struct Piece {
  std::uint64_t offset, width;
};

/// Covers a run, the last bytes first: if any access is out of bounds, the first is, so nothing has been written.
/// Returns nothing if the run should not be inlined.
llvm::SmallVector<Piece> pieces_of(Value* count) {
  const auto* known = llvm::dyn_cast<llvm::ConstantInt>(count);
  if (!known || known->isZero() || known->getZExtValue() > longest_inline_run) return {};
  llvm::SmallVector<Piece> pieces;
  for (std::uint64_t offset = 0; offset < known->getZExtValue(); offset += pieces.back().width)
    pieces.push_back({offset, std::min<std::uint64_t>(std::bit_floor(known->getZExtValue() - offset), 16)});
  std::ranges::reverse(pieces);
  return pieces;
}

llvm::Type* type_of_piece(Builder& b, const Piece& piece) {
  return piece.width == 16 ? b.type_of(wabt::Type::V128) : b.getIntNTy(piece.width * 8);
}

}  // namespace

Value* Memory::record() const {
  if (memory_ == 0) return b_.context_word(offsetof(CallContext, memory), b_.pointer);
  return b_.in_tenant(b_.link_word(wabt::ExternalKind::Memory, memory_));
}

Value* Memory::base() const {
  if (memory_ == 0) return first_base_ ? first_base_ : b_.context_word(offsetof(CallContext, memory_base), b_.pointer);
  return b_.in_tenant(b_.load(Region::instance, b_.i64, b_.plus(record(), offsetof(mayfly_wasm_memory, base))));
}

Value* Memory::size() const {
  llvm::LoadInst* size = b_.load(Region::sizes, b_.i64, b_.plus(record(), offsetof(mayfly_wasm_memory, size)));
  size->setVolatile(b_.plan.module.memories[memory_]->page_limits.is_shared);
  return size;
}

llvm::IntegerType* Memory::accessed_bits(const Access& access) const {
  return b_.getIntNTy(access.opcode.GetMemorySize() * 8);
}

Value* Memory::address(Value* index, std::uint64_t offset, std::uint64_t width) const {
  Value* effective = b_.CreateAdd(b_.widen(index), b_.getInt64(offset));
  if (offset + width > MAYFLY_WASM_GUARD)
    b_.trap_if(b_.CreateICmpUGT(effective, b_.getInt64(largest_memory - width)), MAYFLY_WASM_MEMORY_OUT_OF_BOUNDS);
  const bool by_segment = memory_ == 0 && b_.plan.target.segue;
  return b_.plus(by_segment ? llvm::ConstantPointerNull::get(b_.getPtrTy(gs_space)) : base(), effective);
}

Value* Memory::address(const Access& access) const {
  return address(access.index, access.offset, access.opcode.GetMemorySize());
}

Value* Memory::aligned_address(const Access& access) const {
  Value* effective = b_.CreateAdd(access.index, b_.getInt32(access.offset));
  b_.trap_if(b_.CreateIsNotNull(b_.CreateAnd(effective, access.opcode.GetMemorySize() - 1)),
             MAYFLY_WASM_UNALIGNED_ATOMIC);
  return address(access);
}

Value* Memory::checked_address(Value* first, Value* count) const {
  b_.require_range(first, count, size(), MAYFLY_WASM_MEMORY_OUT_OF_BOUNDS);
  return b_.plus(base(), b_.widen(first));
}

Value* Memory::load(const Access& access) const {
  llvm::Type* result = b_.type_of(access.opcode.GetResultType());
  if (result->getPrimitiveSizeInBits() == accessed_bits(access)->getBitWidth())
    return b_.load(Region::memory, result, address(access));

  llvm::StringRef name = access.opcode.GetName();
  const bool is_signed = name.ends_with("_s");
  Value* bits = b_.load(Region::memory, accessed_bits(access), address(access));
  if (!result->isVectorTy()) return b_.CreateIntCast(bits, result, is_signed);

  llvm::FixedVectorType* whole = Builder::v128_of(bits->getType());
  if (name.ends_with("_splat")) return b_.CreateVectorSplat(whole->getNumElements(), bits);
  if (name.ends_with("_zero")) return b_.CreateInsertElement(llvm::Constant::getNullValue(whole), bits, b_.getInt32(0));
  unsigned lane_bits = 0;  // as in v128.load16x4_s
  name.consume_front("v128.load");
  name.consumeInteger(10, lane_bits);
  llvm::FixedVectorType* extended = Builder::v128_of(b_.getIntNTy(2 * lane_bits));
  return b_.CreateIntCast(b_.CreateBitCast(bits, extended->getWithNewBitWidth(lane_bits)), extended, is_signed);
}

void Memory::store(const Access& access, Value* value) const {
  if (value->getType()->isIntegerTy()) value = b_.CreateTrunc(value, accessed_bits(access));
  b_.store(Region::memory, value, address(access));
}

Value* Memory::load_lane(const Access& access, Value* vector, unsigned lane) const {
  Value* bits = b_.load(Region::memory, accessed_bits(access), address(access));
  return b_.CreateInsertElement(b_.CreateBitCast(vector, Builder::v128_of(bits->getType())), bits, lane);
}

void Memory::store_lane(const Access& access, Value* vector, unsigned lane) const {
  store(access, b_.CreateExtractElement(b_.CreateBitCast(vector, Builder::v128_of(accessed_bits(access))), lane));
}

Value* Memory::atomic_bits(const Access& access) const {
  llvm::LoadInst* bits = b_.load(Region::memory, accessed_bits(access), aligned_address(access));
  bits->setAlignment(llvm::Align(access.opcode.GetMemorySize()));
  bits->setAtomic(in_order);
  return bits;
}

Value* Memory::atomic_load(const Access& access) const {
  return b_.CreateZExt(atomic_bits(access), b_.type_of(access.opcode.GetResultType()));
}

void Memory::atomic_store(const Access& access, Value* value) const {
  Value* bits = b_.CreateTrunc(value, accessed_bits(access));
  llvm::StoreInst* store = b_.store(Region::memory, bits, aligned_address(access));
  store->setAlignment(llvm::Align(access.opcode.GetMemorySize()));
  store->setAtomic(in_order);
}

Value* Memory::atomic_modify(const Access& access, Value* operand) const {
  using llvm::AtomicRMWInst;
  const auto operation =
      llvm::StringSwitch<AtomicRMWInst::BinOp>(llvm::StringRef(access.opcode.GetName()).rsplit('.').second)
          .StartsWith("add", AtomicRMWInst::Add)
          .StartsWith("sub", AtomicRMWInst::Sub)
          .StartsWith("and", AtomicRMWInst::And)
          .StartsWith("or", AtomicRMWInst::Or)
          .StartsWith("xor", AtomicRMWInst::Xor)
          .Default(AtomicRMWInst::Xchg);
  Value* bits = b_.CreateTrunc(operand, accessed_bits(access));
  AtomicRMWInst* before = b_.CreateAtomicRMW(operation, aligned_address(access), bits, {}, in_order);
  before->setVolatile(true);
  return b_.CreateZExt(before, operand->getType());
}

Value* Memory::atomic_compare_exchange(const Access& access, Value* expected, Value* replacement) const {
  Value* at = aligned_address(access);
  Value* expected_bits = b_.CreateTrunc(expected, accessed_bits(access));
  Value* replacement_bits = b_.CreateTrunc(replacement, accessed_bits(access));
  llvm::AtomicCmpXchgInst* exchange =
      b_.CreateAtomicCmpXchg(at, expected_bits, replacement_bits, {}, in_order, in_order);
  exchange->setVolatile(true);
  return b_.CreateZExt(b_.CreateExtractValue(exchange, 0), expected->getType());
}

// A tenant has one thread, so a wait can only time out, and there is never a waiter to notify.
Value* Memory::wait(const Access& access, Value* expected, Value* nanoseconds) const {
  constexpr unsigned not_equal = 1;
  constexpr unsigned timed_out = 2;
  Value* is_equal = b_.CreateICmpEQ(atomic_bits(access), expected);
  b_.trap_if(b_.getInt1(!b_.plan.module.memories[memory_]->page_limits.is_shared), MAYFLY_WASM_UNSHARED_WAIT);
  b_.rarely(is_equal, [&] { b_.hypercall(MAYFLY_WASM_SLEEP, nanoseconds); });
  return b_.CreateSelect(is_equal, b_.getInt32(timed_out), b_.getInt32(not_equal));
}

Value* Memory::notify(const Access& access, Value* /*count*/) const {
  atomic_bits(access);
  return b_.getInt32(0);
}

Value* Memory::pages() const { return b_.CreateTrunc(b_.CreateLShr(size(), page_bits), b_.i32); }

Value* Memory::grow(Value* pages) const {
  Value* memory = b_.link_word(wabt::ExternalKind::Memory, memory_);
  return b_.CreateTrunc(b_.hypercall(MAYFLY_WASM_GROW_MEMORY, memory, b_.widen(pages)), b_.i32);
}

void Memory::fill(Value* first, Value* byte, Value* count) const {
  const auto pieces = pieces_of(count);
  if (pieces.empty()) b_.call_service(MAYFLY_WASM_MEMSET, {checked_address(first, count), byte, b_.widen(count)});
  for (const Piece& piece : pieces) {
    Value* bytes = b_.CreateVectorSplat(piece.width, b_.CreateTrunc(byte, b_.i8));
    Value* bits = b_.CreateBitCast(bytes, type_of_piece(b_, piece));
    b_.store(Region::memory, bits, address(first, piece.offset, piece.width));
  }
}

void Memory::copy(Value* to, const Memory& source, Value* from, Value* count) const {
  const auto pieces = pieces_of(count);
  if (pieces.empty())
    b_.call_service(MAYFLY_WASM_MEMMOVE,
                    {checked_address(to, count), source.checked_address(from, count), b_.widen(count)});
  Values read;
  for (const Piece& piece : pieces)
    read.push_back(b_.load(Region::memory, type_of_piece(b_, piece), source.address(from, piece.offset, piece.width)));
  for (const auto [piece, bits] : llvm::zip(pieces, read))
    b_.store(Region::memory, bits, address(to, piece.offset, piece.width));
}

void Memory::init(Value* to, Index segment, Value* from, Value* count) const {
  llvm::GlobalVariable* data = declare_data_segment(b_, segment);
  Value* left = b_.size_of_segment(data, b_.plan.layout.data_segment(segment));
  b_.require_range(from, count, left, MAYFLY_WASM_MEMORY_OUT_OF_BOUNDS);
  b_.call_service(MAYFLY_WASM_MEMMOVE, {checked_address(to, count), b_.plus(data, b_.widen(from)), b_.widen(count)});
}

llvm::GlobalVariable* declare_data_segment(Builder& b, Index segment) {
  return b.declare_constant(symbols::data_segment(segment),
                            llvm::ArrayType::get(b.i8, b.plan.module.data_segments[segment]->data.size()));
}

}  // namespace mayfly::translator

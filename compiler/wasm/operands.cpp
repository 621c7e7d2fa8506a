#include "wasm/operands.h"

#include "wasm/numeric.h"
#include "wasm/refusal.h"
#include "wasm/tables.h"

namespace mayfly::translator {
namespace {

Value* address_of_global(Builder& b, Index global) {
  if (global < b.plan.module.num_global_imports) return b.in_tenant(b.link_word(wabt::ExternalKind::Global, global));
  return b.in_instance(b.plan.layout.global(global));
}

}  // namespace

Operands::Operands(Builder& b) : b_(b) {
  if (!b.plan.target.segue) first_base_ = b.context_word(offsetof(CallContext, memory_base), b.pointer);
}

void Operands::push(Value* value) {
  stack_.push_back(value->getType()->isVectorTy() ? b_.CreateBitCast(value, b_.type_of(wabt::Type::V128)) : value);
}

Values Operands::top(std::size_t count) const {
  if (count > stack_.size()) refuse("the module is invalid: an instruction lacks operands");
  return Values(llvm::ArrayRef(stack_).take_back(count));
}

Values Operands::pop(std::size_t count) {
  Values values = top(count);
  cut_to(height() - count);
  return values;
}

Value* Operands::constant(const wabt::Const& value) const {
  llvm::Type* type = b_.type_of(value.type());
  const v128 bytes = value.vec128();
  if (type->isVectorTy())
    return llvm::ConstantDataVector::get(b_.getContext(),
                                         std::array{bytes.u32(0), bytes.u32(1), bytes.u32(2), bytes.u32(3)});
  return b_.CreateBitCast(type->getScalarSizeInBits() == 32 ? b_.getInt32(value.u32()) : b_.getInt64(value.u64()),
                          type);
}

Value* Operands::shuffle(const v128& lanes, const Values& operands) const {
  llvm::SmallVector<int, sizeof lanes> mask;
  for (int lane = 0; std::cmp_less(lane, sizeof lanes); ++lane) mask.push_back(lanes.u8(lane));
  Value* first = b_.CreateBitCast(operands[0], Builder::v128_of(b_.i8));
  return b_.CreateShuffleVector(first, b_.CreateBitCast(operands[1], first->getType()), mask);
}

Value* Operands::get_global(Index global) {
  const wabt::Global& declared = *b_.plan.module.globals[global];
  if (!declared.mutable_ && declared.init_expr.size() == 1 &&
      declared.init_expr.front().type() == wabt::ExprType::Const)
    return constant(as<wabt::ConstExpr>(declared.init_expr.front()).const_);
  return b_.load(Region::globals, b_.type_of(declared.type), address_of_global(b_, global));
}

void Operands::emit(const wabt::Expr& expr) {
  const auto numeric = [&](wabt::Opcode opcode, std::size_t operands, unsigned lane = 0) {
    push(emit_numeric(b_, opcode, pop(operands), lane));
  };
  switch (expr.type()) {
    using enum wabt::ExprType;
    case Nop:
      return;
    case Drop:
      return void(pop());
    case Const:
      return push(constant(as<wabt::ConstExpr>(expr).const_));
    case Unary:
      return numeric(as<wabt::UnaryExpr>(expr).opcode, 1);
    case Binary:
      return numeric(as<wabt::BinaryExpr>(expr).opcode, 2);
    case Ternary:
      return numeric(as<wabt::TernaryExpr>(expr).opcode, 3);
    case Compare:
      return numeric(as<wabt::CompareExpr>(expr).opcode, 2);
    case Convert:
      return numeric(as<wabt::ConvertExpr>(expr).opcode, 1);
    case SimdLaneOp: {
      const auto& on_lane = as<wabt::SimdLaneOpExpr>(expr);
      return numeric(on_lane.opcode, on_lane.opcode.GetResultType() == wabt::Type::V128 ? 2 : 1, on_lane.val);
    }
    case SimdShuffleOp:
      return push(shuffle(as<wabt::SimdShuffleOpExpr>(expr).val, pop(2)));
    case Select: {
      const Values operands = pop(3);
      return push(b_.CreateSelect(b_.CreateIsNotNull(operands[2]), operands[0], operands[1]));
    }
    case GlobalGet:
      return push(get_global(as<wabt::GlobalGetExpr>(expr).var.index()));
    case GlobalSet:
      return set_global(b_, as<wabt::GlobalSetExpr>(expr).var.index(), pop());
    case RefNull:
      return push(b_.getInt64(0));
    case RefIsNull:
      return push(b_.CreateZExt(b_.CreateIsNull(pop()), b_.i32));
    case RefFunc:
      return push(b_.link_word(wabt::ExternalKind::Func, as<wabt::RefFuncExpr>(expr).var.index()));
    default:
      return emit_access(expr);
  }
}

void Operands::emit_access(const wabt::Expr& expr) {
  // Calls a method of Memory with the access, then the other operands.
  const auto apply = [&]<class Result, class... Rest>(const auto& instruction,
                                                      Result (Memory::*method)(const Access&, Rest...) const,
                                                      auto... immediates) {
    std::array<Value*, sizeof...(Rest) - sizeof...(immediates)> operands{};
    llvm::copy(pop(operands.size()), operands.begin());
    const Access access{instruction.opcode, instruction.offset, pop()};
    const auto call = [&](auto... each) {
      return (memory(instruction.memidx).*method)(access, each..., immediates...);
    };
    if constexpr (std::is_void_v<Result>)
      std::apply(call, operands);
    else
      push(std::apply(call, operands));
  };
  switch (expr.type()) {
    using enum wabt::ExprType;
    case Load:
      return apply(as<wabt::LoadExpr>(expr), &Memory::load);
    case LoadSplat:
      return apply(as<wabt::LoadSplatExpr>(expr), &Memory::load);
    case LoadZero:
      return apply(as<wabt::LoadZeroExpr>(expr), &Memory::load);
    case Store:
      return apply(as<wabt::StoreExpr>(expr), &Memory::store);
    case SimdLoadLane:
      return apply(as<wabt::SimdLoadLaneExpr>(expr), &Memory::load_lane, as<wabt::SimdLoadLaneExpr>(expr).val);
    case SimdStoreLane:
      return apply(as<wabt::SimdStoreLaneExpr>(expr), &Memory::store_lane, as<wabt::SimdStoreLaneExpr>(expr).val);
    case AtomicLoad:
      return apply(as<wabt::AtomicLoadExpr>(expr), &Memory::atomic_load);
    case AtomicStore:
      return apply(as<wabt::AtomicStoreExpr>(expr), &Memory::atomic_store);
    case AtomicRmw:
      return apply(as<wabt::AtomicRmwExpr>(expr), &Memory::atomic_modify);
    case AtomicRmwCmpxchg:
      return apply(as<wabt::AtomicRmwCmpxchgExpr>(expr), &Memory::atomic_compare_exchange);
    case AtomicWait:
      return apply(as<wabt::AtomicWaitExpr>(expr), &Memory::wait);
    case AtomicNotify:
      return apply(as<wabt::AtomicNotifyExpr>(expr), &Memory::notify);
    case AtomicFence:
      return void(b_.CreateFence(llvm::AtomicOrdering::SequentiallyConsistent));
    default:
      return emit_bulk(expr);
  }
}

void Operands::emit_bulk(const wabt::Expr& expr) {
  switch (expr.type()) {
    using enum wabt::ExprType;
    case MemorySize:
      return push(memory(as<wabt::MemorySizeExpr>(expr).memidx).pages());
    case MemoryGrow:
      return push(memory(as<wabt::MemoryGrowExpr>(expr).memidx).grow(pop()));
    case MemoryFill: {
      const Values operands = pop(3);
      return memory(as<wabt::MemoryFillExpr>(expr).memidx).fill(operands[0], operands[1], operands[2]);
    }
    case MemoryCopy: {
      // The destination comes first in the binary format, and wabt 1.0.32 takes it for the source.
      const auto& copy = as<wabt::MemoryCopyExpr>(expr);
      const Values operands = pop(3);
      return memory(copy.srcmemidx).copy(operands[0], memory(copy.destmemidx), operands[1], operands[2]);
    }
    case MemoryInit: {
      const auto& init = as<wabt::MemoryInitExpr>(expr);
      const Values operands = pop(3);
      return memory(init.memidx).init(operands[0], init.var.index(), operands[1], operands[2]);
    }
    case DataDrop:
      return b_.drop_segment(b_.plan.layout.data_segment(as<wabt::DataDropExpr>(expr).var.index()));
    default:
      return emit_table(expr);
  }
}

void Operands::emit_table(const wabt::Expr& expr) {
  const auto table = [&](const wabt::Var& named) { return Table(b_, named.index()); };
  switch (expr.type()) {
    using enum wabt::ExprType;
    case TableSize:
      return push(table(as<wabt::TableSizeExpr>(expr).var).size());
    case TableGet:
      return push(table(as<wabt::TableGetExpr>(expr).var).get(pop()));
    case TableSet: {
      const Values operands = pop(2);
      return table(as<wabt::TableSetExpr>(expr).var).set(operands[0], operands[1]);
    }
    case TableGrow: {
      const Values operands = pop(2);
      return push(table(as<wabt::TableGrowExpr>(expr).var).grow(operands[0], operands[1]));
    }
    case TableFill: {
      const Values operands = pop(3);
      return table(as<wabt::TableFillExpr>(expr).var).fill(operands[0], operands[1], operands[2]);
    }
    case TableCopy: {
      const auto& copy = as<wabt::TableCopyExpr>(expr);
      const Values operands = pop(3);
      return table(copy.dst_table).copy(operands[0], table(copy.src_table), operands[1], operands[2]);
    }
    case TableInit: {
      const auto& init = as<wabt::TableInitExpr>(expr);
      const Values operands = pop(3);
      return table(init.table_index).init(operands[0], init.segment_index.index(), operands[1], operands[2]);
    }
    case ElemDrop:
      return b_.drop_segment(b_.plan.layout.element_segment(as<wabt::ElemDropExpr>(expr).var.index()));
    default:
      refuse(llvm::Twine("the module uses ") + wabt::GetExprTypeName(expr) + ", which Mayfly does not support");
  }
}

Value* evaluate(Builder& b, const wabt::ExprList& expression) {
  Operands operands(b);
  for (const wabt::Expr& expr : expression) operands.emit(expr);
  return operands.pop();
}

void set_global(Builder& b, Index global, Value* value) {
  b.store(Region::globals, value, address_of_global(b, global));
}

}  // namespace mayfly::translator

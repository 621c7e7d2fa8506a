#include "wasm/lowering.h"

#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/PatternMatch.h>

#include "wasm/exceptions.h"
#include "wasm/segue.h"

namespace mayfly::translator {
namespace {

/// Whether some arithmetic with this constant could be mistaken for none.
bool has_identity(const llvm::Constant* constant) {
  if (const auto* vector = llvm::dyn_cast<llvm::FixedVectorType>(constant->getType()))
    return llvm::any_of(llvm::seq(vector->getNumElements()), [&](unsigned lane) {
      const llvm::Constant* element = constant->getAggregateElement(lane);
      return !element || has_identity(element);
    });
  const auto* number = llvm::dyn_cast<llvm::ConstantFP>(constant);
  return !number || number->isNaN() || number->isZero() || abs(number->getValue()).isExactlyValue(1);
}

/// LLVM drops `x * 1`, `x - 0`, and a promotion that is demoted again, though each should quiet a signalling NaN. So
/// the optimiser sees every operand of float arithmetic through a fence. By now only a few could still be folded.
void lower_fence(llvm::Instruction& fence) {
  Value* operand = fence.getOperand(0);
  const auto* constant = llvm::dyn_cast<llvm::Constant>(operand);
  const bool is_demoted = llvm::any_of(fence.users(), llvm::IsaPred<llvm::FPTruncInst>);
  if (is_demoted || (constant && has_identity(constant))) return;
  fence.replaceAllUsesWith(operand);
  fence.eraseFromParent();
}

/// Unless floats were compared, LLVM would choose between floats with a branch, which may be hard to predict.
void lower_select(llvm::SelectInst& select) {
  llvm::Type* type = select.getType();
  if (!type->isFloatingPointTy() || llvm::isa<llvm::FCmpInst>(select.getCondition())) return;
  llvm::IRBuilder<> b(&select);
  llvm::Type* bits = b.getIntNTy(type->getScalarSizeInBits());
  Value* if_true = b.CreateBitCast(select.getTrueValue(), bits);
  Value* chosen = b.CreateSelect(select.getCondition(), if_true, b.CreateBitCast(select.getFalseValue(), bits));
  select.replaceAllUsesWith(b.CreateBitCast(chosen, type));
  select.eraseFromParent();
}

/// With nothing on the stack, C's convention makes a jump of any call that is marked as a tail call.
void lower_convention(llvm::CallBase& call) {
  call.setCallingConv(llvm::CallingConv::C);
  if (call.isMustTailCall()) llvm::cast<llvm::CallInst>(call).setTailCall();
}

}  // namespace

void lower(Builder& b) {
  using namespace llvm::PatternMatch;
  for (llvm::Function& function : b.output) {
    function.setCallingConv(llvm::CallingConv::C);
    lower_exceptions(b, function);
    for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
      if (match(&instruction, m_Intrinsic<llvm::Intrinsic::arithmetic_fence>()))
        lower_fence(instruction);
      else if (auto* select = llvm::dyn_cast<llvm::SelectInst>(&instruction))
        lower_select(*select);
      else if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction))
        lower_convention(*call);
      else
        use_short_address(instruction);
    }
  }
}

}  // namespace mayfly::translator

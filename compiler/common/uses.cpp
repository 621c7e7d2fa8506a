#include "common/uses.h"

#include <llvm/ADT/SetVector.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Operator.h>

namespace mayfly::compiler {
namespace {

bool yields_same_object(const llvm::User& user) {
  if (const auto* intrinsic = llvm::dyn_cast<llvm::IntrinsicInst>(&user))
    return intrinsic->getIntrinsicID() == llvm::Intrinsic::threadlocal_address;
  return llvm::isa<llvm::GEPOperator, llvm::PHINode, llvm::SelectInst, llvm::ConstantExpr, llvm::ConstantAggregate>(
      user);
}

bool only_reads(const llvm::Use& use) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(use.getUser());
  if (instruction && instruction->hasMetadata(llvm::LLVMContext::MD_nosanitize) &&
      !instruction->getType()->isPointerTy())
    return true;  // a sanitizer's check on the address
  if (const auto* load = llvm::dyn_cast<llvm::LoadInst>(use.getUser())) return !load->isVolatile();
  if (const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser()); call && call->isArgOperand(&use)) {
    unsigned index = call->getArgOperandNo(&use);
    return call->isByValArgument(index) || (call->onlyReadsMemory(index) && call->doesNotCapture(index));
  }
  return llvm::isa<llvm::ICmpInst>(use.getUser());
}

/// The parameter that receives `use`, if it is an argument to a function whose body is known.
const llvm::Argument* receiver(const llvm::Use& use) {
  const auto* call = llvm::dyn_cast<llvm::CallBase>(use.getUser());
  if (!call || !call->isArgOperand(&use)) return nullptr;
  const llvm::Function* callee = call->getCalledFunction();
  unsigned index = call->getArgOperandNo(&use);
  if (!callee || callee->isDeclaration() || callee->isInterposable() || index >= callee->arg_size()) return nullptr;
  return callee->getArg(index);
}

}  // namespace

void for_each_reference(const llvm::GlobalValue& from, llvm::function_ref<void(const llvm::GlobalValue&)> visit) {
  llvm::SmallSetVector<const llvm::Constant*, 32> constants;
  auto add_operands = [&](const llvm::User& user) {
    for (const llvm::Value* operand : user.operands())
      if (llvm::isa_and_present<llvm::Constant>(operand) && !llvm::isa<llvm::ConstantData>(operand))
        constants.insert(llvm::cast<llvm::Constant>(operand));
  };
  add_operands(from);
  if (const auto* function = llvm::dyn_cast<llvm::Function>(&from))
    for (const llvm::Instruction& instruction : llvm::instructions(*function)) add_operands(instruction);

  for (std::size_t next = 0; next < constants.size(); ++next) {  // NOLINT(modernize-loop-convert): the list grows
    if (const auto* global = llvm::dyn_cast<llvm::GlobalValue>(constants[next])) {
      visit(*global);
    } else {
      add_operands(*constants[next]);
    }
  }
}

GlobalSet reachable_from(llvm::ArrayRef<const llvm::GlobalValue*> roots, const GlobalSet& barriers) {
  GlobalSet reached;
  llvm::SmallVector<const llvm::GlobalValue*> pending;
  auto reach = [&](const llvm::GlobalValue& next) {
    if (!barriers.contains(&next) && reached.insert(&next).second) pending.push_back(&next);
  };
  for (const llvm::GlobalValue* root : roots) reach(*root);
  while (!pending.empty()) for_each_reference(*pending.pop_back_val(), reach);
  return reached;
}

const llvm::User* find_writer(const llvm::GlobalValue& variable, const GlobalSet& users) {
  llvm::SmallSetVector<const llvm::Value*, 16> addresses;
  addresses.insert(&variable);
  for (std::size_t next = 0; next < addresses.size(); ++next) {
    for (const llvm::Use& use : addresses[next]->uses()) {
      const llvm::User* user = use.getUser();
      const auto* instruction = llvm::dyn_cast<llvm::Instruction>(user);
      const auto* owner = instruction ? instruction->getFunction() : llvm::dyn_cast<llvm::GlobalValue>(user);
      if ((owner && !users.contains(owner)) || only_reads(use)) continue;
      if (yields_same_object(*user)) {
        addresses.insert(user);
      } else if (const llvm::Argument* parameter = receiver(use)) {
        addresses.insert(parameter);
      } else {
        return user;
      }
    }
  }
  return nullptr;
}

}  // namespace mayfly::compiler

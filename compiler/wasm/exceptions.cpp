// Only a call inside a `try` pays for exceptions. It goes through `guard`, which saves the registers that a callee must
// keep and notes the stack pointer. `unwind` returns from the innermost guard at once, past any frames of any module,
// and the caller tells that from a normal return by the tag in the context.
//
// The optimiser sees ordinary invokes and landing pads, so it inlines across them and finds calls that cannot throw.
#include "wasm/exceptions.h"

#include <llvm/IR/MDBuilder.h>
#include <llvm/Support/FormatVariadic.h>

#include "wasm/calls.h"
#include "wasm/symbols.h"

namespace mayfly::translator {
namespace {

llvm::FunctionType* procedure(Builder& b) { return llvm::FunctionType::get(b.getVoidTy(), false); }

void set_thrown(Builder& b, Value* tag) { b.store(Region::context, tag, b.in_context(offsetof(CallContext, thrown))); }

void lower_invoke(Builder& b, llvm::InvokeInst& invoke) {
  b.SetInsertPoint(&invoke);
  if (invoke.getCalledOperand()->getName() == symbols::unwind) {
    invoke.getNormalDest()->removePredecessor(invoke.getParent());
    b.CreateBr(invoke.getUnwindDest());
    return;
  }
  Values arguments{invoke.getCalledOperand()};
  llvm::append_range(arguments, invoke.args());
  const auto types = llvm::map_to_vector(arguments, [](Value* argument) { return argument->getType(); });
  llvm::CallInst* call = b.CreateCall(llvm::FunctionType::get(invoke.getType(), types, false),
                                      b.declare(symbols::guard, procedure(b)), arguments);
  call->addParamAttr(0, llvm::Attribute::Nest);  // in %r10
  invoke.replaceAllUsesWith(call);
  b.CreateCondBr(b.CreateIsNotNull(b.context_word(offsetof(CallContext, thrown), b.i64)), invoke.getUnwindDest(),
                 invoke.getNormalDest(), llvm::MDBuilder(b.getContext()).createUnlikelyBranchWeights());
}

}  // namespace

BasicBlock* new_handler(Builder& b) {
  // LLVM wants a personality routine named, but it is gone before there is any code.
  b.function()->setPersonalityFn(b.declare("personality", procedure(b)));
  BasicBlock* handler = b.new_block();
  const llvm::IRBuilderBase::InsertPointGuard place(b);
  b.SetInsertPoint(handler);
  b.CreateLandingPad(b.i32, 1)->addClause(llvm::ConstantPointerNull::get(b.pointer));
  return handler;
}

Value* enter_handler(Builder& b, BasicBlock* handler, Value* instance) {
  b.SetInsertPoint(handler);
  Value* tag = b.context_word(offsetof(CallContext, thrown), b.i64);
  set_thrown(b, b.getInt64(0));
  return_to(b, instance);
  return tag;
}

Values caught_values(Builder& b, std::optional<Index> tag) {
  const wabt::TypeVector types = tag ? b.plan.module.tags[*tag]->decl.sig.param_types
                                     : wabt::TypeVector(limits::tag_values.most, wabt::Type::V128);
  Values values;
  for (const wabt::Type type : types)
    values.push_back(b.load(Region::values, b.type_of(type), b.context_value(values.size())));
  return values;
}

void emit_throw(Builder& b, const Exception& exception, BasicBlock* handler) {
  for (const auto [index, value] : llvm::enumerate(exception.values))
    b.store(Region::values, value, b.context_value(index));
  set_thrown(b, exception.tag);
  call_or_invoke(b, b.declare(symbols::unwind, procedure(b)), {}, handler)->setDoesNotReturn();
  b.CreateUnreachable();
}

void lower_exceptions(Builder& b, llvm::Function& function) {
  if (!function.hasPersonalityFn()) return;
  for (BasicBlock& block : function) {
    if (llvm::LandingPadInst* pad = block.getLandingPadInst()) {
      pad->replaceAllUsesWith(llvm::PoisonValue::get(pad->getType()));
      pad->eraseFromParent();
    }
    if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(block.getTerminator())) {
      lower_invoke(b, *invoke);
      invoke->eraseFromParent();
    }
  }
  function.setPersonalityFn(nullptr);
}

std::string exception_routines() {
  return llvm::formatv(R"(
    .globl {0}, {1}
    .p2align 4
  {0}:
    .cfi_startproc
    .irp saved, %rbp, %rbx, %r12, %r13, %r14, %r15
    push \saved
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset \saved, 0
    .endr
    pushq %fs:{2}
    .cfi_adjust_cfa_offset 8
    mov %rsp, %fs:{2}
    call *%r10
    popq %fs:{2}
    .cfi_adjust_cfa_offset -8
    add $48, %rsp
    .cfi_adjust_cfa_offset -48
    .cfi_same_value %rbp
    ret
    .cfi_endproc

  {1}:
    .cfi_startproc
    mov ${4}, %edi
    cmpq $0, %fs:{2}
    je {3}
    .cfi_endproc
    mov %fs:{2}, %rsp
    popq %fs:{2}
    .irp saved, %r15, %r14, %r13, %r12, %rbx, %rbp
    pop \saved
    .endr
    ret
  )",
                       symbols::guard, symbols::unwind, offsetof(CallContext, guard), symbols::trap,
                       std::to_underlying(MAYFLY_WASM_UNCAUGHT_EXCEPTION));
}

}  // namespace mayfly::translator

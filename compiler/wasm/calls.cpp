// Wasm functions use the registers of the C convention, but never the stack: what registers cannot hold passes through
// the context. So any call can be a jump, whatever the two signatures are, and one routine can guard any call in a
// `try`.
//
// Whoever calls into another instance switches to it first, and back afterwards. A tail call cannot switch back, so in
// a module whose tail calls may leave, that falls to the nearest ordinary call.
#include "wasm/calls.h"

#include <llvm/IR/InlineAsm.h>

#include "wasm/symbols.h"
#include "wasm/tables.h"

namespace mayfly::translator {
namespace {

struct Registers {
  unsigned integers, vectors;
};
constexpr Registers parameter_registers{6, 8};
constexpr Registers result_registers{2, 2};

/// Where each of a list of values travels.
class Passing {
 public:
  Passing(Builder& b, const wabt::TypeVector& types, Registers free) : b_(b) {
    for (const wabt::Type type : types) {
      types_.push_back(b.type_of(type));
      unsigned& left = types_.back()->isIntegerTy() ? free.integers : free.vectors;
      is_in_register_.push_back(left > 0);
      if (left == 0) continue;
      --left;
      register_types.push_back(types_.back());
    }
  }

  /// Returns those that go in registers.
  Values send(const Values& values) const {
    Values in_registers;
    for (const auto [index, value] : llvm::enumerate(values)) {
      if (is_in_register_[index])
        in_registers.push_back(value);
      else
        b_.store(Region::values, value, b_.context_value(index));
    }
    return in_registers;
  }

  Values receive(llvm::function_ref<Value*(unsigned)> from_register) const {
    Values values;
    unsigned taken = 0;
    for (const auto [index, type] : llvm::enumerate(types_))
      values.push_back(is_in_register_[index] ? from_register(taken++)
                                              : b_.load(Region::values, type, b_.context_value(index)));
    return values;
  }

  llvm::SmallVector<llvm::Type*> register_types;

 private:
  Builder& b_;
  llvm::SmallVector<llvm::Type*> types_;
  llvm::SmallVector<bool> is_in_register_;
};

struct Convention {
  Convention(Builder& b, const wabt::FuncSignature& signature)
      : parameters(b, signature.param_types, parameter_registers),
        results(b, signature.result_types, result_registers) {
    const auto& returned = results.register_types;
    llvm::Type* result = returned.empty() ? b.getVoidTy() : returned.front();
    if (returned.size() > 1) result = llvm::StructType::get(b.getContext(), returned);
    type = llvm::FunctionType::get(result, parameters.register_types, false);
  }

  Passing parameters, results;
  llvm::FunctionType* type;
};

// The only convention in which LLVM's IR allows a tail call to another signature. It is lowered to C's.
constexpr llvm::CallingConv::ID wasm_convention = llvm::CallingConv::Tail;

Value* descriptor_word(Builder& b, Value* descriptor, std::uint64_t offset) {
  return b.load(Region::instance, b.i64, b.plus(descriptor, offset));
}

Callee callee_at(Builder& b, Value* descriptor) {
  return {b.load(Region::instance, b.pointer, b.plus(descriptor, offsetof(Descriptor, code))), descriptor};
}

/// Returns the memory's base.
Value* note_first_memory(Builder& b, Value* offset) {
  Value* memory = b.in_tenant(offset);
  Value* base = b.in_tenant(b.load(Region::instance, b.i64, b.plus(memory, offsetof(mayfly_wasm_memory, base))));
  b.store(Region::context, memory, b.in_context(offsetof(CallContext, memory)));
  b.store(Region::context, base, b.in_context(offsetof(CallContext, memory_base)));
  return base;
}

void switch_to(Builder& b, Value* instance, llvm::function_ref<Value*()> its_first_memory) {
  b.rarely(b.CreateICmpNE(instance, b.instance()), [&] {
    b.store(Region::context, instance, b.in_context(offsetof(CallContext, instance)));
    auto* type = llvm::FunctionType::get(b.getVoidTy(), b.pointer, false);
    b.CreateCall(llvm::InlineAsm::get(type, "wrgsbase $0", "r,~{memory}", /*hasSideEffects=*/true),
                 note_first_memory(b, its_first_memory()))
        ->setDoesNotThrow();
  });
}

void switch_to_callee(Builder& b, const Callee& callee) {
  if (!callee.descriptor) return;
  switch_to(b, b.in_tenant(descriptor_word(b, callee.descriptor, offsetof(Descriptor, instance))),
            [&] { return descriptor_word(b, callee.descriptor, offsetof(Descriptor, memory)); });
}

/// Zero stands for no function.
llvm::ConstantInt* fixed_type(Builder& b, Index type) { return b.getInt32(b.plan.survey.first_equal_types[type] + 1); }

Callee fixed_callee(Builder& b, llvm::GlobalVariable* table, Index type, Value* element) {
  b.trap_if(b.CreateICmpUGE(element, b.getInt32(table->getValueType()->getArrayNumElements())),
            MAYFLY_WASM_UNDEFINED_ELEMENT);
  const auto field = [&](unsigned number) {
    return b.CreateLoad(
        b.i32, b.CreateGEP(table->getValueType(), table, {b.getInt64(0), b.widen(element), b.getInt32(number)}));
  };
  Value* actual = field(0);
  b.rarely(b.CreateICmpNE(actual, fixed_type(b, type)), [&] {
    b.trap(b.CreateSelect(b.CreateIsNull(actual), b.getInt32(MAYFLY_WASM_UNINITIALIZED_ELEMENT),
                          b.getInt32(MAYFLY_WASM_TYPE_MISMATCH)));
  });
  // As an integer, because LLVM would take a pointer into the table for one that cannot reach a function.
  Value* code = b.CreateAdd(b.CreatePtrToInt(table, b.i64), b.CreateSExt(field(1), b.i64));
  return {.code = b.CreateIntToPtr(code, b.pointer), .may_return_elsewhere = b.plan.survey.tail_calls_may_leave};
}

}  // namespace

llvm::Function* declare_function(Builder& b, Index function) {
  const bool is_import = function < b.plan.module.num_func_imports;
  llvm::Function* declared = b.declare(is_import ? symbols::host_stub(function) : symbols::function(function),
                                       Convention(b, b.plan.module.funcs[function]->decl.sig).type);
  declared->setCallingConv(wasm_convention);
  return declared;
}

Callee direct_callee(Builder& b, Index function) {
  const Plan& plan = b.plan;
  if (function < plan.module.num_func_imports) return callee_at(b, b.in_instance(plan.layout.descriptor(function)));
  return {.code = declare_function(b, function),
          .may_return_elsewhere = plan.survey.tail_calls_may_leave && plan.survey.functions[function].makes_tail_calls};
}

Callee indirect_callee(Builder& b, Index table, Index type, Value* element) {
  if (const std::optional<FixedTable>& fixed = b.plan.survey.fixed_tables[table])
    return fixed_callee(b, declare_fixed_table(b, table, *fixed), type, element);

  Value* reference = Table(b, table).get(element, MAYFLY_WASM_UNDEFINED_ELEMENT);
  b.trap_if(b.CreateIsNull(reference), MAYFLY_WASM_UNINITIALIZED_ELEMENT);
  Value* descriptor = b.in_tenant(reference);
  Value* actual = descriptor_word(b, descriptor, offsetof(Descriptor, type_id));
  b.trap_if(b.CreateICmpNE(actual, b.instance_word(Layout::type_id(type))), MAYFLY_WASM_TYPE_MISMATCH);
  return callee_at(b, descriptor);
}

llvm::CallBase* call_or_invoke(Builder& b, llvm::FunctionCallee callee, const Values& arguments, BasicBlock* handler) {
  if (!handler) {
    llvm::CallInst* call = b.CreateCall(callee, arguments);
    // Endless recursion must exhaust the stack, and a backtrace must show the caller.
    call->setTailCallKind(llvm::CallInst::TCK_NoTail);
    return call;
  }
  BasicBlock* after = b.new_block();
  llvm::InvokeInst* call = b.CreateInvoke(callee, after, handler, arguments);
  b.SetInsertPoint(after);
  return call;
}

Values emit_call(Builder& b, const Callee& callee, const wabt::FuncSignature& signature, const Values& arguments,
                 BasicBlock* handler) {
  const Convention convention(b, signature);
  Value* caller = callee.may_return_elsewhere ? b.instance() : nullptr;
  switch_to_callee(b, callee);
  llvm::CallBase* call =
      call_or_invoke(b, {convention.type, callee.code}, convention.parameters.send(arguments), handler);
  call->setCallingConv(wasm_convention);
  Values results = convention.results.receive(
      [&](unsigned index) { return call->getType()->isStructTy() ? b.CreateExtractValue(call, index) : call; });
  if (caller) return_to(b, caller);
  return results;
}

void emit_tail_call(Builder& b, const Callee& callee, const wabt::FuncSignature& signature, const Values& arguments) {
  const Convention convention(b, signature);
  switch_to_callee(b, callee);
  llvm::CallInst* call = b.CreateCall(convention.type, callee.code, convention.parameters.send(arguments));
  call->setCallingConv(wasm_convention);
  call->setTailCallKind(llvm::CallInst::TCK_MustTail);
  b.CreateRet(call->getType()->isVoidTy() ? nullptr : call);
}

Values receive_parameters(Builder& b, const wabt::FuncSignature& signature) {
  return Convention(b, signature).parameters.receive([&](unsigned index) { return b.function()->getArg(index); });
}

void emit_return(Builder& b, const wabt::FuncSignature& signature, const Values& results) {
  const Values returned = Convention(b, signature).results.send(results);
  if (returned.size() > 1)
    b.CreateAggregateRet(returned.data(), returned.size());
  else
    b.CreateRet(returned.empty() ? nullptr : returned.front());
}

void begin_call(Builder& b, Value* instance) {
  b.store(Region::context, instance, b.in_context(offsetof(CallContext, instance)));
  b.store(Region::context, b.plus(instance, b.CreateNeg(b.instance_word(0))),
          b.in_context(offsetof(CallContext, origin)));
  note_first_memory(b, first_memory(b));
  b.store(Region::context, b.getInt64(0), b.in_context(offsetof(CallContext, guard)));
  b.store(Region::context, b.getInt64(0), b.in_context(offsetof(CallContext, thrown)));
}

Value* first_memory(Builder& b) {
  // With no memory, nothing uses the base, so the instance itself can be read as one.
  return b.plan.module.memories.empty() ? b.instance_word(0) : b.link_word(wabt::ExternalKind::Memory, 0);
}

void return_to(Builder& b, Value* instance) {
  switch_to(b, instance, [&] { return first_memory(b); });
}

llvm::Constant* distance_to(Builder& b, llvm::Constant* from, Index function) {
  using llvm::ConstantExpr;
  return ConstantExpr::getTrunc(ConstantExpr::getSub(ConstantExpr::getPtrToInt(declare_function(b, function), b.i64),
                                                     ConstantExpr::getPtrToInt(from, b.i64)),
                                b.i32);
}

llvm::Constant* fixed_element(Builder& b, llvm::Constant* table, std::optional<Index> function) {
  if (!function) return llvm::ConstantStruct::getAnon({b.getInt32(0), b.getInt32(0)});
  return llvm::ConstantStruct::getAnon(
      {fixed_type(b, b.plan.module.funcs[*function]->decl.type_var.index()), distance_to(b, table, *function)});
}

llvm::GlobalVariable* declare_fixed_table(Builder& b, Index table, const FixedTable& elements) {
  return b.declare_constant(symbols::fixed_table(table),
                            llvm::ArrayType::get(llvm::StructType::get(b.i32, b.i32), elements.size()));
}

}  // namespace mayfly::translator

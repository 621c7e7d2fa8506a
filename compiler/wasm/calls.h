#pragma once

#include "wasm/builder.h"

namespace mayfly::translator {

/// Code that can be called.
struct Callee {
  Value* code;
  Value* descriptor = nullptr;       ///< if it may belong to another instance
  bool may_return_elsewhere = true;  ///< with another instance running
};

/// Declares a function of the module. For an import, that is the stub that calls the host.
llvm::Function* declare_function(Builder& b, Index function);

Callee direct_callee(Builder& b, Index function);
/// Traps unless the element is a function of this type.
Callee indirect_callee(Builder& b, Index table, Index type, Value* element);

/// An exception goes to `handler`, a landing pad, or else to the caller.
Values emit_call(Builder& b, const Callee& callee, const wabt::FuncSignature& signature, const Values& arguments,
                 BasicBlock* handler = nullptr);
void emit_tail_call(Builder& b, const Callee& callee, const wabt::FuncSignature& signature, const Values& arguments);
llvm::CallBase* call_or_invoke(Builder& b, llvm::FunctionCallee callee, const Values& arguments, BasicBlock* handler);

/// The callee's side.
Values receive_parameters(Builder& b, const wabt::FuncSignature& signature);
void emit_return(Builder& b, const wabt::FuncSignature& signature, const Values& results);

/// Fills in the context for a call from the engine.
void begin_call(Builder& b, Value* instance);
/// The offset of the running instance's first mayfly_wasm_memory.
Value* first_memory(Builder& b);
/// Makes an instance of this module the running one again, if it no longer is.
void return_to(Builder& b, Value* instance);

/// One element of a FixedTable, as it lies in the file.
llvm::Constant* fixed_element(Builder& b, llvm::Constant* table, std::optional<Index> function);
llvm::GlobalVariable* declare_fixed_table(Builder& b, Index table, const FixedTable& elements);
/// Constants hold code as its distance from themselves, so they need no relocation.
llvm::Constant* distance_to(Builder& b, llvm::Constant* from, Index function);

}  // namespace mayfly::translator

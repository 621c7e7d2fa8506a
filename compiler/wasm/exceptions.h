#pragma once

#include "wasm/builder.h"

namespace mayfly::translator {

/// An exception in the hands of a `catch`.
struct Exception {
  Value* tag;
  Values values;
};

/// A block for the calls of a `try` to name as their handler.
BasicBlock* new_handler(Builder& b);
/// Continues in the handler, where an exception has arrived, and returns its tag.
Value* enter_handler(Builder& b, BasicBlock* handler, Value* instance);

/// Takes the values of the exception that has arrived. Without a tag to give their types, takes all that it might have.
Values caught_values(Builder& b, std::optional<Index> tag);
void emit_throw(Builder& b, const Exception& exception, BasicBlock* handler);

/// Replaces LLVM's exceptions with ours, once the optimiser has removed those that it can.
void lower_exceptions(Builder& b, llvm::Function& function);
/// The routines that lowered code calls, in assembly.
std::string exception_routines();

}  // namespace mayfly::translator

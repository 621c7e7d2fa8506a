// Questions about who uses a global, which both the plugin and mayfly-ld ask.
#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/STLFunctionalExtras.h>
#include <llvm/IR/GlobalValue.h>

namespace mayfly::compiler {

using GlobalSet = llvm::DenseSet<const llvm::GlobalValue*>;

/// Visits the globals that a function's body, a variable's initialiser or an alias names.
void for_each_reference(const llvm::GlobalValue& from, llvm::function_ref<void(const llvm::GlobalValue&)> visit);

/// The roots, and all that they lead to within their module, without entering `barriers`.
GlobalSet reachable_from(llvm::ArrayRef<const llvm::GlobalValue*> roots, const GlobalSet& barriers = {});

/// Something among `users` that may change `variable`, or let its address go where we cannot follow. Else null.
const llvm::User* find_writer(const llvm::GlobalValue& variable, const GlobalSet& users);

}  // namespace mayfly::compiler

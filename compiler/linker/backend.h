// LLVM's optimiser and code generator.
#pragma once

#include <memory>
#include <string>

#include <llvm/IR/Module.h>
#include <llvm/Support/CodeGen.h>

namespace mayfly::compiler {

/// Comes before the others, and before any assembly is read.
void start_backend();

std::unique_ptr<llvm::Module> new_module(llvm::LLVMContext& context);

/// Runs passes, named as `opt -passes` takes them.
void run_passes(llvm::Module& module, llvm::StringRef pipeline);

std::string emit_object(llvm::Module& module, llvm::Reloc::Model relocation);

}  // namespace mayfly::compiler

#pragma once

#include <llvm/IR/Instruction.h>
#include <llvm/Pass.h>

namespace mayfly::translator {

/// What a module's data layout needs for `use_short_address`.
constexpr const char* short_address_layout = "-p258:32:32";

/// Gives a load or store a 32-bit address, if that means the same.
void use_short_address(llvm::Instruction& access);

/// The passes that make such an access into an instruction: one just after selection, and one last of all.
llvm::Pass* new_short_address_widening();
llvm::Pass* new_short_address_encoding();

}  // namespace mayfly::translator

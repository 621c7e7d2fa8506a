#pragma once

#include <string>

#include <clang/AST/Decl.h>
#include <clang/Sema/Sema.h>

namespace mayfly::compiler {

/// Rewrites the extent that `function` returns, so that its arithmetic cannot wrap or trap. Reports an extent that is
/// no integer, or that would let the variables `from_guest` steer the host anywhere.
void harden_extent(clang::Sema& sema, clang::FunctionDecl& function, llvm::ArrayRef<std::string> from_guest);

}  // namespace mayfly::compiler

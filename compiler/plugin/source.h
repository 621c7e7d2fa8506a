// Generated source, which clang's own parser reads as if it stood right after the annotated function.
#pragma once

#include <string>
#include <variant>
#include <vector>

#include <clang/AST/Decl.h>
#include <clang/Frontend/CompilerInstance.h>

#include "plugin/signature.h"

namespace mayfly::compiler {

/// Text, with some pieces spliced in as they are. Types and functions are never spelled, so they need no names.
class Source {
 public:
  /// Generated text counts as a system header's, and so raises no warnings. Errors in a Snippet point to its
  /// annotation.
  using Piece = std::variant<std::string, clang::QualType, clang::FunctionDecl*, Snippet>;

  Source& operator<<(Piece piece);
  Source& operator<<(const char* text) { return *this << Piece(std::string(text)); }
  Source& operator<<(std::uint64_t number) { return *this << Piece(std::to_string(number)); }

  /// Parses the source as declarations in the namespace around `neighbour`, and gives them. The parser must be between
  /// top-level declarations. Code generation does not see them until the caller hands them over.
  std::vector<clang::Decl*> parse(clang::CompilerInstance& compiler, const clang::Decl& neighbour) const;

 private:
  std::vector<Piece> pieces_;
};

}  // namespace mayfly::compiler

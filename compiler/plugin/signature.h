// Decides how each parameter of an annotated function crosses the boundary, or says why it cannot.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <clang/AST/Decl.h>
#include <clang/Sema/Sema.h>
#include <mayfly/stub.h>

#include "plugin/annotation.h"

namespace mayfly::compiler {

/// Source text from an annotation.
struct Snippet {
  llvm::StringRef text;
  clang::SourceLocation location;
};

struct Extent {
  Snippet snippet;
  const clang::FunctionDecl* scope;  ///< whose names for the parameters it uses: a header's may not be the definition's
};

struct Parameter {
  std::string name;
  clang::QualType type;     ///< as declared
  clang::QualType element;  ///< the plain values that cross
  mayfly_passing passing = MAYFLY_PASS_NOTHING;
  bool in = false;
  bool out = false;
  std::optional<Extent> count;
  std::optional<Extent> used;
  std::uint64_t offset = 0;  ///< in the frame
};

struct Signature {
  clang::FunctionDecl* function;
  std::vector<Parameter> parameters;  ///< the result, then the function's own
  std::uint64_t frame_size = 0;
  bool permissive = false;
  std::optional<Snippet> config;
  std::optional<Snippet> on_error;
};

/// Gives nothing if it reported an error.
std::optional<Signature> signature_of(clang::Sema& sema, clang::FunctionDecl& definition);

}  // namespace mayfly::compiler

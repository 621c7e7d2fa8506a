// Reads the annotations of <virtine.h> off declarations, and reports what is wrong with them.
#pragma once

#include <optional>

#include <clang/AST/ASTContext.h>
#include <clang/AST/Attr.h>
#include <clang/Basic/CharInfo.h>
#include <clang/Basic/Diagnostic.h>
#include <clang/Basic/SourceManager.h>

namespace mayfly::compiler {

struct Annotation {
  llvm::StringRef name;       ///< as the user typed it: "virtine_in"
  llvm::StringRef arguments;  ///< what stood between its parentheses, with macros expanded
  clang::SourceLocation location;
  bool inherited;  ///< from an earlier declaration
};

inline llvm::SmallVector<Annotation, 2> annotations_of(const clang::Decl& decl) {
  llvm::SmallVector<Annotation, 2> found;
  for (const auto* attribute : decl.specific_attrs<clang::AnnotateAttr>()) {
    auto [name, arguments] = attribute->getAnnotation().split(':');
    if (name != "virtine" && !name.starts_with("virtine_")) continue;
    auto location = decl.getASTContext().getSourceManager().getExpansionLoc(attribute->getLocation());
    found.push_back({name, arguments, location, attribute->isInherited()});
  }
  return found;
}

inline std::optional<Annotation> annotation_named(const clang::Decl& decl, llvm::StringRef name) {
  for (const Annotation& annotation : annotations_of(decl))
    if (annotation.name == name) return annotation;
  return std::nullopt;
}

inline bool isolates(const Annotation& annotation) {
  return llvm::is_contained({"virtine", "virtine_permissive", "virtine_config", "virtine_wasm"}, annotation.name);
}

inline bool is_isolated(const clang::FunctionDecl& function) {
  return llvm::any_of(annotations_of(function), isolates);
}

/// Splits text into names, numbers and single marks.
inline llvm::SmallVector<llvm::StringRef> words_of(llvm::StringRef text) {
  auto is_in_name = [](char letter) {
    return clang::isAsciiIdentifierContinue(letter, true) || !clang::isASCII(letter);
  };
  llvm::SmallVector<llvm::StringRef> words;
  for (text = text.ltrim(); !text.empty(); text = text.drop_front(words.back().size()).ltrim())
    words.push_back(is_in_name(text.front()) ? text.take_while(is_in_name) : text.take_front());
  return words;
}

/// Starts an error. Its arguments, %0 and so on, follow with <<.
template <unsigned size>
clang::DiagnosticBuilder error_at(const clang::ASTContext& ast, clang::SourceLocation location,
                                  const char (&message)[size]) {
  clang::DiagnosticsEngine& diagnostics = ast.getDiagnostics();
  return diagnostics.Report(location, diagnostics.getCustomDiagID(clang::DiagnosticsEngine::Error, message));
}

}  // namespace mayfly::compiler

#include "plugin/source.h"

#include <clang/Lex/Preprocessor.h>
#include <clang/Parse/Parser.h>
#include <clang/Sema/Sema.h>

namespace mayfly::compiler {
namespace {

/// Turns pieces into tokens.
class Tokens {
 public:
  Tokens(clang::Sema& sema, clang::SourceLocation origin) : sema_(sema), origin_(origin) {}

  void operator()(const std::string& text) {
    clang::Preprocessor& preprocessor = sema_.getPreprocessor();
    clang::SourceManager& sources = sema_.getSourceManager();
    clang::FileID file = sources.createFileID(llvm::MemoryBuffer::getMemBufferCopy(text, "<virtine>"),
                                              clang::SrcMgr::C_System, 0, 0, origin_);
    clang::Lexer lexer(file, sources.getBufferOrFake(file), sources, sema_.getLangOpts());
    clang::Token token{};
    for (lexer.LexFromRawLexer(token); token.isNot(clang::tok::eof); lexer.LexFromRawLexer(token)) {
      if (token.is(clang::tok::raw_identifier)) preprocessor.LookUpIdentifierInfo(token);
      all.push_back(token);
    }
  }

  void operator()(const Snippet& snippet) {
    std::size_t first = all.size();
    (*this)(snippet.text.str());
    for (clang::Token& token : llvm::drop_begin(all, first)) token.setLocation(snippet.location);
  }

  void operator()(clang::QualType type) {
    // The parser expects a declaration's specifiers to name a type, not to compose one.
    const clang::TypeDecl* name = sema_.Context.buildImplicitTypedef(type, "virtine_type");
    add_annotation(clang::tok::annot_typename, sema_.Context.getTypeDeclType(name).getAsOpaquePtr());
  }

  void operator()(clang::FunctionDecl* function) {
    auto kind = sema_.getLangOpts().CPlusPlus ? clang::VK_LValue : clang::VK_PRValue;
    clang::Expr* reference = sema_.BuildDeclRefExpr(function, function->getType(), kind, all.back().getLocation());
    add_annotation(clang::tok::annot_primary_expr, clang::ExprResult(reference).getAsOpaquePointer());
  }

  std::vector<clang::Token> all;

 private:
  void add_annotation(clang::tok::TokenKind kind, void* value) {
    clang::Token token{};
    token.setKind(kind);
    token.setLocation(all.back().getLocation());
    token.setAnnotationEndLoc(token.getLocation());
    token.setAnnotationValue(value);
    all.push_back(token);
  }

  clang::Sema& sema_;
  clang::SourceLocation origin_;
};

}  // namespace

Source& Source::operator<<(Piece piece) {
  auto* last = pieces_.empty() ? nullptr : std::get_if<std::string>(&pieces_.back());
  if (last && std::holds_alternative<std::string>(piece)) {
    *last += std::get<std::string>(piece);
  } else {
    pieces_.push_back(std::move(piece));
  }
  return *this;
}

std::vector<clang::Decl*> Source::parse(clang::CompilerInstance& compiler, const clang::Decl& neighbour) const {
  std::string opening;
  std::string closing;
  for (const clang::DeclContext* scope = neighbour.getDeclContext(); scope; scope = scope->getParent()) {
    const auto* space = llvm::dyn_cast<clang::NamespaceDecl>(scope);
    if (!space) continue;
    opening.insert(0, (space->isInline() ? "inline namespace " : "namespace ") + space->getName().str() + " {");
    closing += '}';
  }
  Tokens tokens(compiler.getSema(), compiler.getSourceManager().getExpansionLoc(neighbour.getLocation()));
  tokens(opening);
  for (const Piece& piece : pieces_) std::visit(tokens, piece);
  tokens(closing);

  // As clang does for a late-parsed template: slip the tokens in ahead of the one that the parser is looking at, with
  // an end that error recovery will not pass. The parser is its preprocessor's completion handler.
  clang::Preprocessor& preprocessor = compiler.getPreprocessor();
  auto& parser = static_cast<clang::Parser&>(*preprocessor.getCodeCompletionHandler());
  clang::Token end{};
  end.setKind(clang::tok::eof);
  end.setLocation(tokens.all.back().getLocation());
  tokens.all.push_back(end);
  tokens.all.push_back(parser.getCurToken());
  auto stream = std::make_unique<clang::Token[]>(tokens.all.size());
  std::ranges::copy(tokens.all, stream.get());
  preprocessor.EnterTokenStream(std::move(stream), tokens.all.size(), /*DisableMacroExpansion=*/true,
                                /*IsReinject=*/true);
  parser.ConsumeAnyToken();

  std::vector<clang::Decl*> parsed;
  while (parser.getCurToken().isNot(clang::tok::eof)) {
    clang::Parser::DeclGroupPtrTy group;
    auto imports = clang::Sema::ModuleImportState::NotACXX20Module;
    parser.ParseTopLevelDecl(group, imports);
    if (group) llvm::append_range(parsed, group.get());
  }
  parser.ConsumeAnyToken();
  return parsed;
}

}  // namespace mayfly::compiler

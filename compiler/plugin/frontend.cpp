// The half of the plugin that sees the syntax tree, ahead of code generation. It writes a stub for each annotated
// function, and notes what only a type can tell about each global. pass.cpp does the rest.
#include <clang/AST/ASTConsumer.h>
#include <clang/AST/ASTLambda.h>
#include <clang/AST/DeclFriend.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Lex/Preprocessor.h>

#include "common/unit.h"
#include "plugin/extent.h"
#include "plugin/layout.h"
#include "plugin/stub.h"

namespace mayfly::compiler {
namespace {

/// Visits `decl`, and the declarations that are nested in it, outside templates.
void for_each_declaration(clang::Decl& decl, llvm::function_ref<void(clang::Decl&)> visit) {
  if (auto* befriended = llvm::dyn_cast<clang::FriendDecl>(&decl); befriended && befriended->getFriendDecl())
    for_each_declaration(*befriended->getFriendDecl(), visit);
  auto* context = llvm::dyn_cast<clang::DeclContext>(&decl);
  if (decl.isInvalidDecl() || (context && context->isDependentContext())) return;
  visit(decl);
  if (context)
    for (clang::Decl* inner : context->noload_decls()) for_each_declaration(*inner, visit);
}

void note_fact(clang::VarDecl& variable, llvm::StringRef name, const std::string& value = {}) {
  variable.addAttr(
      clang::AnnotateAttr::CreateImplicit(variable.getASTContext(), (name + ":" + value).str(), nullptr, 0));
}

void describe_global(clang::VarDecl& variable) {
  const clang::ASTContext& ast = variable.getASTContext();
  if (!variable.hasGlobalStorage() || variable.isTemplated() || variable.isConstexpr() ||
      variable.isThisDeclarationADefinition() == clang::VarDecl::DeclarationOnly)
    return;
  clang::QualType element = ast.getBaseElementType(variable.getType());
  if (element->isIncompleteType() || element->isUndeducedType() || element->containsErrors()) return;

  std::optional<std::string> pointer = find_pointer(ast, element, variable.getNameAsString());
  bool from_library = pointer && ast.getSourceManager().isInSystemHeader(variable.getLocation());
  if (from_library) note_fact(variable, fact::from_library);

  const clang::Expr* initializer = variable.getInit();
  if (ast.getLangOpts().CPlusPlus && variable.isFileVarDecl() && initializer && !initializer->isValueDependent() &&
      (variable.getTLSKind() || from_library || annotation_named(variable, fact::is_private)) &&
      !initializer->isConstantInitializer(variable.getASTContext(), element->isReferenceType()) &&
      !variable.evaluateValue())
    note_fact(variable, fact::constructed);

  if (pointer) {
    note_fact(variable, fact::pointer, *pointer);
    return;
  }
  const clang::RecordDecl* record = element->getAsRecordDecl();
  if (record && record->hasFlexibleArrayMember()) return;
  std::string holes;
  for (const mayfly_hole& hole : holes_of(ast, element))
    for (std::uint64_t word : {hole.offset, hole.length, hole.stride, hole.repeat, hole.keep})
      holes += "," + std::to_string(word);
  if (!holes.empty()) note_fact(variable, fact::layout, std::to_string(size_of(ast, element)) + holes);
}

/// Reports each annotation that stands where it does nothing, so that no function runs unisolated by accident.
class StrayAnnotations : public clang::DynamicRecursiveASTVisitor {
 public:
  explicit StrayAnnotations(const llvm::DenseSet<const clang::Decl*>& handled) : handled_(handled) {}

  bool VisitDecl(clang::Decl* decl) override {
    for (const Annotation& annotation : annotations_of(*decl))
      if (const char* problem = why_stray(*decl, annotation)) {
        error_at(decl->getASTContext(), annotation.location, "%0 %1") << annotation.name << problem;
        break;
      }
    return true;
  }

  bool VisitLambdaExpr(clang::LambdaExpr* lambda) override { return VisitDecl(lambda->getCallOperator()); }

 private:
  const char* why_stray(const clang::Decl& decl, const Annotation& annotation) const {
    if (annotation.name == "virtine_private") {
      const auto* variable = llvm::dyn_cast<clang::VarDecl>(&decl);
      return variable && variable->hasGlobalStorage() ? nullptr : "belongs on a global or static variable";
    }
    const auto* function = llvm::dyn_cast<clang::FunctionDecl>(&decl);
    if (isolates(annotation) || annotation.name == "virtine_on_error") {
      if (!function) return "belongs on a function";
    } else {
      function = llvm::dyn_cast<clang::FunctionDecl>(decl.getDeclContext());
      if (!llvm::isa<clang::ParmVarDecl>(decl)) return "belongs on a parameter";
      if (!function) return nullptr;
    }
    if (!function->isThisDeclarationADefinition() || function->isFromASTFile()) return nullptr;
    if (!is_isolated(*function)) return "needs virtine, virtine_permissive or virtine_config on its function";
    if (handled_.contains(function)) return nullptr;
    return "cannot stand on a template, a lambda or an alias; annotate a plain function that calls it";
  }

  const llvm::DenseSet<const clang::Decl*>& handled_;
};

bool includes_virtine_h(clang::ASTContext& ast) {
  return ast.Idents.get("VIRTINE_H").hasMacroDefinition() || ast.Idents.get("mayfly_stub_bind").getFETokenInfo();
}

class Consumer : public clang::ASTConsumer {
 public:
  explicit Consumer(clang::CompilerInstance& compiler) : compiler_(compiler) {}

  bool HandleTopLevelDecl(clang::DeclGroupRef group) override {
    std::vector<clang::FunctionDecl*> annotated;
    for (clang::Decl* top : group) {
      // Instantiations arrive here too, at moments when the parser cannot take generated source.
      const auto* outer = llvm::dyn_cast<clang::FunctionDecl>(top);
      bool is_instantiation = outer && outer->isTemplateInstantiation();
      for_each_declaration(*top, [&](clang::Decl& decl) {
        if (auto* variable = llvm::dyn_cast<clang::VarDecl>(&decl)) describe_global(*variable);
        auto* function = llvm::dyn_cast<clang::FunctionDecl>(&decl);
        if (!function) return;
        if (function->getIdentifier() && function->getName() == "mayfly_stub_bind") refuse_late_attributes();
        if (function->doesThisDeclarationHaveABody() && lines_cost_too_much())
          function->addAttr(clang::NoDebugAttr::CreateImplicit(function->getASTContext()));
        if (!is_instantiation && function->hasAttrs() && function->doesThisDeclarationHaveABody() &&
            !function->isTemplateInstantiation() && !clang::isLambdaCallOperator(function) && is_isolated(*function) &&
            handled_.insert(function).second)
          annotated.push_back(function);
      });
    }
    for (clang::FunctionDecl* function : annotated) isolate(*function);
    return true;
  }

  void HandleCXXStaticMemberVarInstantiation(clang::VarDecl* variable) override { describe_global(*variable); }
  void CompleteTentativeDefinition(clang::VarDecl* variable) override { describe_global(*variable); }
  void HandleInterestingDecl(clang::DeclGroupRef) override {}  // from a precompiled header, so already seen

  void HandleTranslationUnit(clang::ASTContext& ast) override {
    if (!ast.getDiagnostics().hasErrorOccurred() && includes_virtine_h(ast))
      StrayAnnotations(handled_).TraverseAST(ast);
  }

 private:
  /// Tracking lines can add half to an unoptimised build. Files that have nothing to do with guests are spared that.
  bool lines_cost_too_much() const {
    const clang::CodeGenOptions& options = compiler_.getCodeGenOpts();
    return options.OptimizationLevel == 0 && options.DwarfDebugFlags == lines_for_guests &&
           !includes_virtine_h(compiler_.getASTContext());
  }

  /// clang drops an attribute that comes after the definition, which would leave the function unisolated.
  void refuse_late_attributes() {
    compiler_.getDiagnostics().setSeverity(clang::diag::warn_attribute_precede_definition, clang::diag::Severity::Error,
                                           {});
  }

  void isolate(clang::FunctionDecl& function) {
    std::optional<Signature> signature = signature_of(compiler_.getSema(), function);
    if (!signature || !function.getBody()) return;
    Stub stub = write_stub(*signature);
    clang::DiagnosticErrorTrap errors(compiler_.getDiagnostics());
    std::vector<clang::Decl*> generated = stub.source.parse(compiler_, function);
    if (errors.hasErrorOccurred()) return;

    llvm::StringMap<clang::FunctionDecl*> by_name;
    for (clang::Decl* top : generated)
      for_each_declaration(*top, [&](clang::Decl& decl) {
        if (auto* found = llvm::dyn_cast<clang::FunctionDecl>(&decl)) by_name[found->getNameAsString()] = found;
      });
    if (llvm::any_of(stub.extents, [&](const auto& extent) { return !by_name.contains(extent.name); })) return;
    for (const ExtentFunction& extent : stub.extents)
      harden_extent(compiler_.getSema(), *by_name[extent.name], extent.from_guest);
    if (clang::FunctionDecl* binder = by_name[stub.binder]) prepend(*binder->getBody(), function);
    for (clang::Decl* top : generated) compiler_.getASTConsumer().HandleTopLevelDecl(clang::DeclGroupRef(top));
  }

  /// With the call to mayfly_stub_bind in its body, the stub is emitted exactly when the function is, and clang cannot
  /// conclude that the function never throws.
  static void prepend(clang::Stmt& statement, clang::FunctionDecl& function) {
    clang::Stmt* body = function.getBody();
    function.setBody(clang::CompoundStmt::Create(function.getASTContext(), {&statement, body}, {}, body->getBeginLoc(),
                                                 body->getEndLoc()));
  }

  clang::CompilerInstance& compiler_;
  llvm::DenseSet<const clang::Decl*> handled_;
};

class Action : public clang::PluginASTAction {
 public:
  std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance& compiler, llvm::StringRef) override {
    clang::Preprocessor& preprocessor = compiler.getPreprocessor();
    preprocessor.setPredefines(preprocessor.getPredefines() + "typedef char virtine_needs_mayfly_cc;\n");

    // Faults in a guest name a line even without -g. The pass takes the lines out of the host's code again.
    clang::CodeGenOptions& options = compiler.getCodeGenOpts();
    if (options.getDebugInfo() == llvm::codegenoptions::NoDebugInfo) {
      options.setDebugInfo(llvm::codegenoptions::LocTrackingOnly);
      options.DebugCompilationDir = ".";
      options.DwarfDebugFlags = lines_for_guests;
    }
    return std::make_unique<Consumer>(compiler);
  }

  bool ParseArgs(const clang::CompilerInstance&, const std::vector<std::string>&) override { return true; }
  ActionType getActionType() override { return AddBeforeMainAction; }
};

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): this is how clang finds a plugin
const clang::FrontendPluginRegistry::Add<Action> registration("mayfly", "runs annotated functions in guests");

}  // namespace
}  // namespace mayfly::compiler

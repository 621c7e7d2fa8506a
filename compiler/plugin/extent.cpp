#include "plugin/extent.h"

#include <clang/AST/Expr.h>
#include <clang/AST/ExprCXX.h>

#include "plugin/annotation.h"

namespace mayfly::compiler {
namespace {

using clang::Expr;

/// The operation that mayfly_stub_step knows an operator by, or 0.
char step_for(const clang::BinaryOperator& binary) {
  bool is_arithmetic =
      binary.isAdditiveOp() || binary.isMultiplicativeOp() || binary.isShiftOp() || binary.isBitwiseOp();
  return is_arithmetic && binary.getLHS()->getType()->isIntegerType() && binary.getType()->isIntegerType()
             ? binary.getOpcodeStr().front()
             : '\0';
}

/// The pointer that `*p` or `p->member` follows, or null.
Expr* followed_pointer(Expr& expression) {
  if (auto* unary = llvm::dyn_cast<clang::UnaryOperator>(&expression); unary && unary->getOpcode() == clang::UO_Deref)
    return unary->getSubExpr();
  auto* member = llvm::dyn_cast<clang::MemberExpr>(&expression);
  return member && member->isArrow() ? member->getBase() : nullptr;
}

bool is_variable(const Expr& expression) { return llvm::isa<clang::DeclRefExpr>(expression.IgnoreParenImpCasts()); }

class Hardener {
 public:
  Hardener(clang::Sema& sema, llvm::ArrayRef<std::string> from_guest, clang::SourceLocation location)
      : sema_(sema), ast_(sema.Context), from_guest_(from_guest), location_(location) {}

  /// An expression of type mayfly_extent for the mathematical value of `original`.
  Expr* exact(Expr* original) {
    Expr* expression = original->IgnoreParens();
    if (expression->isIntegerConstantExpr(ast_)) return widened(without_conversion(expression));

    if (auto* cast = llvm::dyn_cast<clang::CastExpr>(expression); cast && only_widens(*cast))
      return exact(cast->getSubExpr());
    if (auto* binary = llvm::dyn_cast<clang::BinaryOperator>(expression); binary && step_for(*binary))
      return step(step_for(*binary), exact(binary->getLHS()), exact(binary->getRHS()));
    if (auto* unary = llvm::dyn_cast<clang::UnaryOperator>(expression); unary && unary->getOpcode() == clang::UO_Minus)
      return step('-', number(0), exact(unary->getSubExpr()));
    if (auto* choice = llvm::dyn_cast<clang::ConditionalOperator>(expression); choice && choice->isPRValue())
      return choose(checked(choice->getCond()), exact(choice->getTrueExpr()), exact(choice->getFalseExpr()));

    Expr* value = widened(checked(expression));
    Expr* pointer = followed_pointer(*expression->IgnoreParenImpCasts());
    return pointer && is_variable(*pointer) ? choose(pointer, value, step('?', number(0), number(0))) : value;
  }

 private:
  bool only_widens(const clang::CastExpr& cast) const {
    const Expr& operand = *cast.getSubExpr();
    return (cast.getCastKind() == clang::CK_IntegralCast || cast.getCastKind() == clang::CK_NoOp) &&
           operand.isPRValue() && ast_.getIntWidth(cast.getType()) >= ast_.getIntWidth(operand.getType());
  }

  /// In `n + -1`, C makes the constant a huge size_t. Exact arithmetic wants it as it was written.
  static Expr* without_conversion(Expr* constant) {
    auto* cast = llvm::dyn_cast<clang::ImplicitCastExpr>(constant);
    return cast && cast->getCastKind() == clang::CK_IntegralCast ? cast->getSubExpr() : constant;
  }

  bool depends_on_guest(const clang::Stmt& node) const {
    if (llvm::isa<clang::UnaryExprOrTypeTraitExpr>(node)) return false;
    if (const auto* reference = llvm::dyn_cast<clang::DeclRefExpr>(&node))
      return llvm::is_contained(from_guest_, reference->getDecl()->getNameAsString());
    return llvm::any_of(node.children(), [&](const clang::Stmt* child) { return child && depends_on_guest(*child); });
  }

  /// Whether the host can evaluate `node` as it stands, whatever the guest chose.
  bool is_harmless(clang::Stmt* node) const {
    if (!depends_on_guest(*node)) return true;
    auto* expression = llvm::dyn_cast<Expr>(node);
    if (!expression) return false;
    if (Expr* pointer = followed_pointer(*expression))
      return is_variable(*pointer) && !pointer->getType()->getPointeeType()->isPointerType();
    if (const auto* binary = llvm::dyn_cast<clang::BinaryOperator>(node)) {
      if (!binary->isComparisonOp() && !binary->isLogicalOp() && !binary->isBitwiseOp()) return false;
    } else if (const auto* unary = llvm::dyn_cast<clang::UnaryOperator>(node)) {
      if (unary->getOpcode() != clang::UO_Not && unary->getOpcode() != clang::UO_LNot) return false;
    } else if (!llvm::isa<clang::DeclRefExpr, clang::ParenExpr, clang::CastExpr, clang::MemberExpr,
                          clang::ConditionalOperator>(node)) {
      return false;
    }
    return llvm::all_of(node->children(), [&](clang::Stmt* child) { return is_harmless(child); });
  }

  Expr* checked(Expr* expression) {
    if (!is_harmless(expression))
      error_at(ast_, location_,
               "the guest chooses the values in this extent, so it may only do arithmetic on 'result', "
               "'*parameter' and their members");
    return expression;
  }

  Expr* number(int value) { return sema_.ActOnIntegerConstant(location_, value).get(); }

  Expr* widened(Expr* value) {
    return sema_.BuildCStyleCastExpr(location_, ast_.getTrivialTypeSourceInfo(ast_.Int128Ty), location_, value).get();
  }

  Expr* choose(Expr* condition, Expr* chosen, Expr* otherwise) {
    return sema_.ActOnConditionalOp(location_, location_, condition, chosen, otherwise).get();
  }

  Expr* step(char operation, Expr* left, Expr* right) {
    auto* function = llvm::cast<clang::FunctionDecl>(sema_.LookupSingleName(
        sema_.TUScope, &ast_.Idents.get("mayfly_stub_step"), location_, clang::Sema::LookupOrdinaryName));
    Expr* arguments[] = {number(operation), left, right};
    Expr* callee = sema_.BuildDeclarationNameExpr({}, {function->getDeclName(), location_}, function).get();
    return sema_.BuildCallExpr(nullptr, callee, location_, arguments, location_).get();
  }

  clang::Sema& sema_;
  clang::ASTContext& ast_;
  llvm::ArrayRef<std::string> from_guest_;
  clang::SourceLocation location_;
};

}  // namespace

void harden_extent(clang::Sema& sema, clang::FunctionDecl& function, llvm::ArrayRef<std::string> from_guest) {
  auto& statement = llvm::cast<clang::ReturnStmt>(*llvm::cast<clang::CompoundStmt>(function.getBody())->body_back());
  auto* cleanups = llvm::dyn_cast<clang::ExprWithCleanups>(statement.getRetValue());
  Expr* extent = cleanups ? cleanups->getSubExpr() : statement.getRetValue();
  clang::SourceLocation location = extent->getBeginLoc();
  if (clang::QualType type = extent->IgnoreImpCasts()->getType(); !type->isIntegralOrUnscopedEnumerationType()) {
    error_at(sema.Context, location, "an extent must be an integer, and this one is %0") << type;
    return;
  }

  clang::Sema::ContextRAII inside(sema, &function);
  Expr* hardened = Hardener(sema, from_guest, location).exact(extent);
  cleanups ? cleanups->setSubExpr(hardened) : statement.setRetValue(hardened);
}

}  // namespace mayfly::compiler

#include "plugin/signature.h"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/DeclTemplate.h>
#include <clang/Basic/TargetInfo.h>

#include "plugin/layout.h"

namespace mayfly::compiler {
namespace {

constexpr std::uint64_t most_alignment = 64;  // what a call's memory has

/// Splits at the commas that stand outside brackets.
llvm::SmallVector<llvm::StringRef, 2> split_arguments(llvm::StringRef text) {
  llvm::SmallVector<llvm::StringRef, 2> arguments;
  int depth = 0;
  std::size_t begin = 0;
  for (std::size_t index = 0; index <= text.size(); ++index) {
    if (index == text.size() || (text[index] == ',' && depth == 0)) {
      arguments.push_back(text.slice(begin, index).trim());
      begin = index + 1;
    } else {
      depth += llvm::StringRef("([{").contains(text[index]) - llvm::StringRef(")]}").contains(text[index]);
    }
  }
  return arguments;
}

/// An annotation's words, with positions for the names of parameters, which each declaration may choose.
std::vector<std::string> meaning_of(const Annotation& annotation, const clang::FunctionDecl& scope) {
  std::vector<std::string> meaning = {annotation.name.str()};
  for (llvm::StringRef word : words_of(annotation.arguments)) {
    const auto* named =
        llvm::find_if(scope.parameters(), [&](const auto* parameter) { return parameter->getName() == word; });
    meaning.push_back(named == scope.param_end() ? word.str() : "#" + std::to_string(named - scope.param_begin()));
  }
  return meaning;
}

struct StandardRange {
  mayfly_passing passing;
  clang::QualType element;
};

std::optional<StandardRange> as_standard_range(clang::QualType type) {
  const auto* record = llvm::dyn_cast_if_present<clang::ClassTemplateSpecializationDecl>(type->getAsCXXRecordDecl());
  if (!record || !record->isInStdNamespace()) return std::nullopt;
  auto element = [&] { return record->getTemplateArgs()[0].getAsType(); };
  llvm::StringRef name = record->getName();
  if (name == "span") return StandardRange{MAYFLY_PASS_VIEW, element()};
  if (name == "basic_string_view") return StandardRange{MAYFLY_PASS_VIEW, element().withConst()};
  if (name == "basic_string" || (name == "vector" && !element()->isBooleanType()))
    return StandardRange{MAYFLY_PASS_CONTAINER, element()};
  return std::nullopt;
}

const char* why_not_isolable(const clang::FunctionDecl& function) {
  const llvm::Triple& target = function.getASTContext().getTargetInfo().getTriple();
  const auto* method = llvm::dyn_cast<clang::CXXMethodDecl>(&function);
  if (annotation_named(function, "virtine_wasm")) return "virtine_wasm is not supported yet; use virtine";
  if (target.getArch() != llvm::Triple::x86_64 || target.isX32()) return "guests are x86-64, and this target is not";
  if (method && !method->isStatic()) return "'this' cannot cross into a guest; annotate a free or static function";
  if (function.isVariadic()) return "variable arguments cannot cross into a guest; pass an array with virtine_in";
  if (!function.hasWrittenPrototype() && function.getNumParams() > 0) return "it needs a prototype";
  if (function.getNumParams() > MAYFLY_MOST_STUB_PARAMETERS) return "it has over 32 parameters; pass a struct";
  if (function.isConstexpr()) return "it is constexpr";
  if (function.isNoReturn()) return "it never returns";
  if (function.hasAttr<clang::ConstAttr>() || function.hasAttr<clang::PureAttr>())
    return "a call can fail, so it is neither 'const' nor 'pure'; remove that attribute";
  if (function.isMultiVersion() || function.hasAttr<clang::NakedAttr>() ||
      function.getType()->castAs<clang::FunctionType>()->getCallConv() != clang::CC_C)
    return "it is not called in the usual way; annotate a plain function that calls it";
  if (annotation_named(function, "virtine_permissive") && annotation_named(function, "virtine_config"))
    return "it has both virtine_permissive and a config; put \"all\" in the config's .allow";
  return nullptr;
}

/// What an annotation asks of its parameter and does not get, or null.
const char* unmet_need(llvm::StringRef name, clang::QualType type, std::size_t extents) {
  if (name == "virtine_private" || name == "virtine_on_error" || isolates({.name = name})) return "to stand elsewhere";
  if (name == "virtine_fd") return type->isSpecificBuiltinType(clang::BuiltinType::Int) ? nullptr : "an int";
  if (!type->isPointerType()) return "a pointer";
  clang::QualType pointee = type->getPointeeType();
  if (name == "virtine_str") return pointee->isCharType() || pointee->isChar8Type() ? nullptr : "a pointer to char";
  if (extents == 0) return "an extent";
  if (name == "virtine_in") return extents == 1 ? nullptr : "just one extent";
  if (pointee.isConstQualified()) return "a pointer that is not to const";
  if (name != "virtine_alloc") return extents <= 2 ? nullptr : "one or two extents";
  if (!pointee->isPointerType()) return "a pointer to a pointer";
  return extents == 2 ? nullptr : "two extents: the count, and the most that it may be";
}

class Classifier {
 public:
  Classifier(clang::Sema& sema, const clang::FunctionDecl& function)
      : sema_(sema), function_(function), ast_(sema.Context) {}

  Parameter result() {
    Parameter result{.name = "result", .type = function_.getReturnType().getUnqualifiedType(), .out = true};
    clang::SourceLocation location = function_.getLocation();
    auto range = as_standard_range(result.type);
    if (range && range->passing == MAYFLY_PASS_CONTAINER) {
      carry(result, range->passing, range->element, location);
    } else if (range || result.type->isPointerType() || result.type->isReferenceType()) {
      error_at(ast_, location,
               "%0 returns %1, which would point into the guest; return a value, or fill a "
               "virtine_out or virtine_alloc parameter")
          << &function_ << result.type;
    } else if (!result.type->isVoidType()) {
      carry(result, MAYFLY_PASS_VALUE, result.type, location);
    }
    return result;
  }

  Parameter parameter(unsigned index) {
    const clang::ParmVarDecl& declared = *function_.getParamDecl(index);
    Parameter parameter{.name = declared.getName().str(), .type = declared.getType().getUnqualifiedType(), .in = true};
    if (parameter.name.empty()) parameter.name = "parameter " + std::to_string(index + 1);

    if (parameter.type->isFunctionPointerType() || parameter.type->isFunctionReferenceType()) {
      error_at(ast_, declared.getLocation(),
               "'%0' is a function pointer, which cannot cross into a guest; pass a "
               "value that tells the guest which function to call")
          << parameter.name;
    } else if (annotations_of(declared).empty()) {
      classify_by_type(parameter, declared);
    } else {
      classify_by_annotation(parameter, index);
    }
    return parameter;
  }

 private:
  /// The latest annotation on a parameter, and the declaration that it stands in. Any others must say the same.
  std::pair<Annotation, const clang::FunctionDecl*> agreed_annotation(unsigned index) const {
    std::pair<Annotation, const clang::FunctionDecl*> latest{};
    for (const clang::FunctionDecl* scope = &function_; scope; scope = scope->getPreviousDecl()) {
      if (index >= scope->getNumParams()) continue;
      for (const Annotation& annotation : annotations_of(*scope->getParamDecl(index))) {
        if (annotation.inherited) continue;
        if (!latest.second) latest = {annotation, scope};
        if (meaning_of(annotation, *scope) != meaning_of(latest.first, *latest.second))
          error_at(ast_, latest.first.location, "this conflicts with %0(%1) on the same parameter")
              << annotation.name << annotation.arguments;
      }
    }
    return latest;
  }

  void classify_by_type(Parameter& parameter, const clang::ParmVarDecl& declared) {
    clang::QualType object = parameter.type.getNonReferenceType();
    bool changeable = parameter.type->isLValueReferenceType() && !object.isConstQualified();
    clang::SourceLocation location = declared.getLocation();
    if (object->isPointerType()) {
      report_missing_extent(declared);
    } else if (auto range = as_standard_range(object)) {
      bool is_view = range->passing == MAYFLY_PASS_VIEW;
      if (is_view && changeable)
        error_at(ast_, location, "'%0' could be left pointing into the guest; pass it by value") << parameter.name;
      parameter.out = is_view ? !range->element.isConstQualified() : changeable;
      carry(parameter, range->passing, range->element, location);
    } else {
      parameter.out = changeable;
      carry(parameter, parameter.type->isReferenceType() ? MAYFLY_PASS_POINTER : MAYFLY_PASS_VALUE, object, location);
    }
  }

  void classify_by_annotation(Parameter& parameter, unsigned index) {
    const auto [annotation, scope] = agreed_annotation(index);
    std::vector<Extent> extents;
    for (llvm::StringRef text : split_arguments(annotation.arguments))
      if (!text.empty()) extents.push_back({{text, annotation.location}, scope});
    if (const char* need = unmet_need(annotation.name, parameter.type, extents.size())) {
      error_at(ast_, annotation.location, "%0 on '%1' needs %2") << annotation.name << parameter.name << need;
      return;
    }

    parameter.in = annotation.name != "virtine_out" && annotation.name != "virtine_alloc";
    parameter.out = !parameter.in || annotation.name == "virtine_inout";
    clang::QualType pointee = parameter.type->getPointeeType();
    if (annotation.name == "virtine_fd") {
      carry(parameter, MAYFLY_PASS_DESCRIPTOR, parameter.type, annotation.location);
    } else if (annotation.name == "virtine_str") {
      carry(parameter, MAYFLY_PASS_STRING, pointee, annotation.location);
    } else if (annotation.name == "virtine_alloc") {
      parameter.used = extents[0];
      parameter.count = extents[1];
      carry(parameter, MAYFLY_PASS_ALLOCATION, pointee->getPointeeType(), annotation.location);
    } else {
      parameter.count = extents[0];
      if (extents.size() == 2) parameter.used = extents[1];
      carry(parameter, MAYFLY_PASS_POINTER, pointee, annotation.location);
    }
  }

  /// Settles on a way to cross, if `element` is a plain value.
  void carry(Parameter& parameter, mayfly_passing passing, clang::QualType element, clang::SourceLocation location) {
    parameter.passing = passing;
    parameter.element = element->isVoidType() ? ast_.CharTy : element.getUnqualifiedType();
    if (std::string reason = why_not_plain(parameter); !reason.empty())
      error_at(ast_, location, "'%0' cannot cross the guest's boundary: %1 %2")
          << parameter.name << parameter.element << reason;
  }

  std::string why_not_plain(const Parameter& parameter) const {
    clang::QualType element = parameter.element;
    if (!sema_.isCompleteType(function_.getLocation(), element) || element->isVariablyModifiedType() ||
        element->isFunctionType())
      return "has no fixed size";
    if (element->isPointerType()) return "is itself a pointer; pass one flat buffer, with offsets into it";
    if (auto path = find_pointer(ast_, element, parameter.name))
      return "holds the pointer '" + *path + "'; pass what that points to as a parameter of its own";
    if (std::cmp_greater(ast_.getTypeAlignInChars(element).getQuantity(), most_alignment))
      return "is aligned to over 64 bytes";
    const clang::RecordDecl* record = ast_.getBaseElementType(element)->getAsRecordDecl();
    if (record && record->hasFlexibleArrayMember()) return "has a flexible array member; pass it as bytes";
    const auto* object = llvm::dyn_cast_if_present<clang::CXXRecordDecl>(record);
    if (object && (object->hasNonTrivialCopyConstructor() || object->hasNonTrivialMoveConstructor() ||
                   object->hasNonTrivialDestructor()))
      return "cannot be copied as bytes";
    return {};
  }

  void report_missing_extent(const clang::ParmVarDecl& declared) {
    std::string fix = likely_annotation(declared);
    auto error = error_at(ast_, declared.getLocation(),
                          "pointer %0 has no extent; say how much of it crosses with "
                          "virtine_in, virtine_out, virtine_inout, virtine_alloc or virtine_str");
    error << &declared;
    if (!fix.empty()) error << clang::FixItHint::CreateInsertion(declared.getBeginLoc(), fix + " ");
  }

  /// Guesses from the type, and from a length beside it. Empty where any guess would mislead.
  std::string likely_annotation(const clang::ParmVarDecl& declared) const {
    clang::QualType pointee = declared.getType()->getPointeeType();
    if (pointee.isNull() || find_pointer(ast_, pointee, "")) return {};
    std::string direction = pointee.isConstQualified() ? "virtine_in(" : "virtine_inout(";
    if (const auto* array = ast_.getAsConstantArrayType(declared.getOriginalType()))
      return direction + std::to_string(array->getZExtSize()) + ")";

    unsigned next = declared.getFunctionScopeIndex() + 1;
    const clang::ParmVarDecl* length = next < function_.getNumParams() ? function_.getParamDecl(next) : nullptr;
    bool is_text = clang::ASTContext::hasSameType(pointee, ast_.CharTy.withConst());
    if (length && length->getIdentifier() && length->getType()->isIntegerType() &&
        (clang::ASTContext::hasSameUnqualifiedType(length->getType(), ast_.getSizeType()) ||
         (!is_text && !pointee->isRecordType())))
      return direction + length->getName().str() + ")";
    if (is_text) return "virtine_str";
    return pointee->isCharType() || pointee->isIncompleteType() ? "" : direction + "1)";
  }

  clang::Sema& sema_;
  const clang::FunctionDecl& function_;
  const clang::ASTContext& ast_;
};

void lay_out_frame(Signature& signature, const clang::ASTContext& ast) {
  for (Parameter& parameter : signature.parameters) {
    if (parameter.passing == MAYFLY_PASS_NOTHING) continue;
    bool whole = parameter.passing == MAYFLY_PASS_VALUE || parameter.passing == MAYFLY_PASS_DESCRIPTOR;
    std::uint64_t alignment =
        whole ? ast.getTypeAlignInChars(parameter.element).getQuantity() : alignof(mayfly_elements);
    parameter.offset = llvm::alignTo(signature.frame_size, alignment);
    signature.frame_size = parameter.offset + (whole ? size_of(ast, parameter.element) : sizeof(mayfly_elements));
  }
}

std::optional<Snippet> snippet_of(const clang::FunctionDecl& function, llvm::StringRef name) {
  std::optional<Snippet> found;
  for (const Annotation& annotation : annotations_of(function)) {
    if (annotation.name != name) continue;
    if (found && found->text != annotation.arguments)
      error_at(function.getASTContext(), found->location, "%0(%1) conflicts with %0(%2)")
          << name << found->text << annotation.arguments;
    found = {annotation.arguments, annotation.location};
  }
  return found;
}

}  // namespace

std::optional<Signature> signature_of(clang::Sema& sema, clang::FunctionDecl& definition) {
  const clang::ASTContext& ast = definition.getASTContext();
  if (const char* reason = why_not_isolable(definition)) {
    error_at(ast, definition.getLocation(), "%0 cannot run in a guest: %1") << &definition << reason;
    return std::nullopt;
  }

  clang::DiagnosticErrorTrap errors(ast.getDiagnostics());
  Classifier classifier(sema, definition);
  Signature signature{.function = &definition,
                      .parameters = {classifier.result()},
                      .permissive = annotation_named(definition, "virtine_permissive").has_value(),
                      .config = snippet_of(definition, "virtine_config"),
                      .on_error = snippet_of(definition, "virtine_on_error")};
  for (unsigned index = 0; index < definition.getNumParams(); ++index)
    signature.parameters.push_back(classifier.parameter(index));
  if (errors.hasErrorOccurred()) return std::nullopt;
  lay_out_frame(signature, ast);
  return signature;
}

}  // namespace mayfly::compiler

// What the plugin leaves in each object for mayfly-ld.
//
// A unit is one source file's bitcode as the front end made it, before anything is optimised, instrumented or swapped
// for a stub. It lies in a section that linkers drop. What the front end knew of each global is in its attributes.
#pragma once

#include <cstdint>
#include <string>

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/IR/GlobalVariable.h>

namespace mayfly::compiler {

/// Holds a UnitHeader and its bitcode, or several after `ld -r`.
inline constexpr llvm::StringLiteral unit_section = ".mayfly.unit";
inline constexpr std::uint64_t unit_version = 1;

struct UnitHeader {
  std::uint64_t version;
  std::uint64_t id;
  std::uint64_t size;
};

/// The flags of a compile unit that has debug information only because guests want lines.
inline constexpr llvm::StringLiteral lines_for_guests = "mayfly.lines";

/// Named metadata with a node for each annotated function.
inline constexpr llvm::StringLiteral functions_metadata = "mayfly.functions";
enum FunctionOperand : unsigned { name_operand, body_operand, entry_operand, config_operand };

/// Attributes of global variables. The front end hands its own to the pass as annotations, `NAME:VALUE`.
namespace fact {
inline constexpr llvm::StringLiteral is_private = "virtine_private";
/// Its type holds a pointer. The value names it.
inline constexpr llvm::StringLiteral pointer = "mayfly.pointer";
/// Its elements have holes. The value is their size, then the members of each mayfly_hole, between commas.
inline constexpr llvm::StringLiteral layout = "mayfly.layout";
/// Code gives it its first value.
inline constexpr llvm::StringLiteral constructed = "mayfly.constructed";
/// It holds a pointer and a system header defines it, where nobody can mark it. So it is a library's own.
inline constexpr llvm::StringLiteral from_library = "mayfly.library";
/// FILE:LINE of its definition, if it has any of the above.
inline constexpr llvm::StringLiteral place = "mayfly.place";
/// Code of this unit that can run on the host may change it.
inline constexpr llvm::StringLiteral host_writes = "mayfly.written";
}  // namespace fact

/// Types that the front end did not describe, such as those of compound literals, are judged by their IR.
inline bool holds_pointer(const llvm::Type* type) {
  return type->isPointerTy() || llvm::any_of(type->subtypes(), holds_pointer);
}

/// Whether a copy of the host's bytes would mean the same in a guest, and is wanted there.
inline bool is_copyable(const llvm::GlobalVariable& variable) {
  return variable.hasName() && !variable.isDeclarationForLinker() && !variable.hasAttribute(fact::is_private) &&
         !variable.hasAttribute(fact::pointer) && !variable.hasAttribute(fact::constructed) &&
         !holds_pointer(variable.getValueType());
}

/// A stub refers to this, and mayfly-ld defines it: the function's mayfly_link.
inline constexpr llvm::StringLiteral link_prefix = "mayfly.link.";
/// An object defines this for each annotated function that it uses but does not define.
inline constexpr llvm::StringLiteral promise_prefix = "mayfly.annotated.";

/// A name for `value` that no other unit has for anything else. The host's copy of a global has this symbol.
inline std::string unique_name(const llvm::GlobalValue& value, std::uint64_t unit_id) {
  std::string name = llvm::GlobalValue::dropLLVMManglingEscape(value.getName()).str();
  return value.hasLocalLinkage() ? name + "." + llvm::utohexstr(unit_id) : name;
}

inline std::string link_symbol(const llvm::GlobalValue& function, std::uint64_t unit_id) {
  return link_prefix.str() + unique_name(function, unit_id);
}

}  // namespace mayfly::compiler

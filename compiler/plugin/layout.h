// What the bytes of a type mean: which are addresses, and which hold nothing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <clang/AST/ASTContext.h>
#include <mayfly/stub.h>

namespace mayfly::compiler {

/// Where a value of `type` holds an address, as a path that starts with `name`: "image.rows".
std::optional<std::string> find_pointer(const clang::ASTContext& ast, clang::QualType type, const std::string& name);

/// Padding, unused bits of bit-fields, and the upper bits of each bool. A union has those that all its members share.
std::vector<mayfly_hole> holes_of(const clang::ASTContext& ast, clang::QualType type);

std::uint64_t size_of(const clang::ASTContext& ast, clang::QualType type);

}  // namespace mayfly::compiler

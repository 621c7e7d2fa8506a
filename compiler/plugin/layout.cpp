#include "plugin/layout.h"

#include <algorithm>

#include <clang/AST/DeclCXX.h>
#include <clang/AST/RecordLayout.h>

#include "annotation/holes.h"

namespace mayfly::compiler {
namespace {

using Holes = std::vector<mayfly_hole>;

/// A base or field of a record, in bits.
struct Member {
  std::uint64_t begin;
  std::uint64_t end;
  Holes holes;
};

mayfly_hole gap(std::uint64_t offset, std::uint64_t length, std::uint64_t keep = 0) {
  return {offset, length, 0, 1, keep};
}

/// The holes of `count` elements. A hole repeats along one dimension only, so the shorter of two is written out.
Holes repeated(const Holes& element, std::uint64_t size, std::uint64_t count) {
  Holes holes;
  for (mayfly_hole hole : element) {
    std::uint64_t copies = count;
    std::uint64_t step = size;
    if (hole.repeat < copies) {
      std::swap(hole.repeat, copies);
      std::swap(hole.stride, step);
    }
    for (; copies > 0; --copies, hole.offset += step) holes.push_back(hole);
  }
  return holes;
}

std::vector<Member> members_of(const clang::ASTContext& ast, const clang::RecordDecl& record) {
  const clang::ASTRecordLayout& layout = ast.getASTRecordLayout(&record);
  std::vector<Member> members;
  auto add = [&](std::uint64_t begin, clang::QualType type) {
    members.push_back({begin, begin + ast.getTypeSize(type), holes_of(ast, type)});
  };
  if (const auto* derived = llvm::dyn_cast<clang::CXXRecordDecl>(&record))
    for (const clang::CXXBaseSpecifier& base : derived->bases())
      add(ast.toBits(layout.getBaseClassOffset(base.getType()->getAsCXXRecordDecl())), base.getType());
  for (const clang::FieldDecl* field : record.fields()) {
    std::uint64_t begin = layout.getFieldOffset(field->getFieldIndex());
    if (!field->isBitField()) {
      add(begin, field->getType());
    } else if (!field->isUnnamedBitField()) {
      members.push_back({begin, begin + field->getBitWidthValue(), {}});
    }
  }
  std::ranges::sort(members, {}, &Member::begin);
  return members;
}

/// For members that share bytes: marks each bit that any of them uses, and gives the rest.
Holes holes_among(std::span<const Member> members, std::uint64_t first_byte, std::uint64_t end_byte) {
  auto fills = [&](const Member& member) {
    return member.holes.empty() && member.begin == first_byte * 8 && member.end == end_byte * 8;
  };
  if (std::ranges::any_of(members, fills)) return {};

  std::vector<std::byte> used(end_byte - first_byte);
  for (const Member& member : members) {
    std::vector<std::byte> own((member.end + 7) / 8 - member.begin / 8, std::byte{0xff});
    own.front() &= std::byte{0xff} << member.begin % 8;
    own.back() &= std::byte{0xff} >> -member.end % 8;
    core::for_each_hole({own.size(), member.holes.data(), member.holes.size()}, 1,
                        [&](std::size_t offset, std::byte keep) { own[offset] &= keep; });
    for (std::size_t index = 0; index < own.size(); ++index) used[member.begin / 8 - first_byte + index] |= own[index];
  }

  Holes holes;
  for (auto run = used.begin(); run != used.end();) {
    auto next = std::find_if(run, used.end(), [&](std::byte bits) { return bits != *run; });
    if (*run != std::byte{0xff})
      holes.push_back(gap(first_byte + (run - used.begin()), next - run, std::to_integer<std::uint64_t>(*run)));
    run = next;
  }
  return holes;
}

Holes record_holes(const clang::ASTContext& ast, const clang::RecordDecl& record, std::uint64_t size) {
  std::vector<Member> members = members_of(ast, record);
  std::erase_if(members, [](const Member& member) { return member.begin == member.end; });
  Holes holes;
  std::uint64_t done = 0;
  for (auto first = members.begin(); first != members.end();) {
    std::uint64_t begin = first->begin / 8;
    std::uint64_t end = (first->end + 7) / 8;
    auto last = first + 1;
    for (; last != members.end() && last->begin / 8 < end; ++last) end = std::max(end, (last->end + 7) / 8);

    if (done < begin) holes.push_back(gap(done, begin - done));
    if (last == first + 1 && !first->holes.empty()) {
      for (mayfly_hole hole : first->holes) {
        hole.offset += begin;
        holes.push_back(hole);
      }
    } else {
      llvm::append_range(holes, holes_among({first, last}, begin, end));
    }
    done = end;
    first = last;
  }
  if (done < size) holes.push_back(gap(done, size - done));
  return holes;
}

}  // namespace

std::uint64_t size_of(const clang::ASTContext& ast, clang::QualType type) { return ast.getTypeSize(type) / 8; }

std::optional<std::string> find_pointer(const clang::ASTContext& ast, clang::QualType type, const std::string& name) {
  type = ast.getBaseElementType(type).getAtomicUnqualifiedType();
  if (type->isPointerType() || type->isReferenceType() || type->isMemberFunctionPointerType() ||
      type->isBlockPointerType())
    return name;
  const clang::RecordDecl* record = type->getAsRecordDecl();
  if (!record || !record->isCompleteDefinition() || record->isInvalidDecl()) return std::nullopt;

  if (const auto* derived = llvm::dyn_cast<clang::CXXRecordDecl>(record)) {
    if (derived->isDynamicClass()) return name + ".<vtable>";
    for (const clang::CXXBaseSpecifier& base : derived->bases())
      if (auto path = find_pointer(ast, base.getType(), name)) return path;
  }
  for (const clang::FieldDecl* field : record->fields())
    if (auto path =
            find_pointer(ast, field->getType(), field->getIdentifier() ? name + "." + field->getName().str() : name))
      return path;
  return std::nullopt;
}

Holes holes_of(const clang::ASTContext& ast, clang::QualType type) {
  if (const auto* array = ast.getAsConstantArrayType(type))
    return repeated(holes_of(ast, array->getElementType()), size_of(ast, array->getElementType()),
                    array->getZExtSize());
  if (const auto* complex = type->getAs<clang::ComplexType>())
    return repeated(holes_of(ast, complex->getElementType()), size_of(ast, complex->getElementType()), 2);
  if (const auto* atomic = type->getAs<clang::AtomicType>()) return holes_of(ast, atomic->getValueType());

  std::uint64_t size = size_of(ast, type);
  if (const clang::RecordDecl* record = type->getAsRecordDecl())
    return record->isInvalidDecl() ? Holes{} : record_holes(ast, *record, size);
  if (type->isBooleanType()) return {gap(0, 1, 1)};

  std::uint64_t used = size;
  if (const auto* vector = type->getAs<clang::VectorType>()) {
    used = vector->getNumElements() * size_of(ast, vector->getElementType());
  } else if (type->isRealFloatingType()) {
    used = llvm::APFloat::getSizeInBits(ast.getFloatTypeSemantics(type)) / 8;
  }
  return used < size ? Holes{gap(used, size - used)} : Holes{};
}

}  // namespace mayfly::compiler

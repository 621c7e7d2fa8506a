#include "linker/input.h"

#include <llvm/BinaryFormat/Magic.h>
#include <llvm/LTO/LTO.h>
#include <llvm/Object/ELFObjectFile.h>
#include <llvm/Support/Path.h>

namespace mayfly::compiler {

std::vector<Symbol> symbols_of(llvm::MemoryBufferRef file) {
  std::vector<Symbol> symbols;
  if (llvm::identify_magic(file.getBuffer()) == llvm::file_magic::bitcode) {
    if (auto bitcode = llvm::expectedToOptional(llvm::lto::InputFile::create(file)))
      for (const llvm::lto::InputFile::Symbol& symbol : (*bitcode)->symbols())
        symbols.push_back({symbol.getName().str(), !symbol.isUndefined(), symbol.isWeak() || symbol.isCommon()});
    return symbols;
  }

  using llvm::object::SymbolRef;
  auto parsed = llvm::expectedToOptional(llvm::object::ObjectFile::createELFObjectFile(file));
  if (!parsed) return symbols;
  const auto& elf = llvm::cast<llvm::object::ELFObjectFileBase>(**parsed);
  for (SymbolRef symbol : elf.isRelocatableObject() ? elf.symbols() : elf.getDynamicSymbolIterators()) {
    std::uint32_t flags = llvm::expectedToOptional(symbol.getFlags()).value_or(0);
    if (flags & SymbolRef::SF_Global)
      symbols.push_back({llvm::expectedToOptional(symbol.getName()).value_or("").str(),
                         !(flags & SymbolRef::SF_Undefined),
                         (flags & (SymbolRef::SF_Weak | SymbolRef::SF_Common)) != 0});
  }
  return symbols;
}

Input::Input(std::string path) : path_(std::move(path)) {
  auto file = llvm::MemoryBuffer::getFile(path_, /*IsText=*/false, /*RequiresNullTerminator=*/false);
  if (!file) return;
  bytes_ = std::move(*file);
  switch (llvm::identify_magic(bytes_->getBuffer())) {
    case llvm::file_magic::elf_relocatable:
    case llvm::file_magic::bitcode:
      kind_ = Kind::object;
      break;
    case llvm::file_magic::elf_shared_object:
      kind_ = Kind::shared;
      break;
    case llvm::file_magic::archive:
      if (auto archive = llvm::expectedToOptional(llvm::object::Archive::create(*bytes_))) {
        kind_ = Kind::archive;
        archive_ = std::move(*archive);
        read_index();
      }
      break;
    case llvm::file_magic::unknown:
      kind_ = Kind::script;
      break;
    default:
      break;
  }
}

void Input::read_index() {
  for (const llvm::object::Archive::Symbol& symbol : archive_->symbols())
    if (auto child = llvm::expectedToOptional(symbol.getMember()))
      index_.try_emplace(symbol.getName(), child->getChildOffset());
  // An archive need not have an index, and an ar that does not know bitcode leaves those members out of it.
  llvm::Error error = llvm::Error::success();
  llvm::DenseSet<std::uint64_t> indexed(llvm::from_range, llvm::make_second_range(index_));
  for (const llvm::object::Archive::Child& child : archive_->children(error)) {
    children_.emplace(child.getChildOffset(), child);
    if (indexed.contains(child.getChildOffset())) continue;
    for (const Symbol& symbol : member(child.getChildOffset())->symbols)
      if (symbol.defined) index_.try_emplace(symbol.name, child.getChildOffset());
  }
  llvm::consumeError(std::move(error));
}

std::string Input::file_name() const { return llvm::sys::path::filename(path_).str(); }

std::string Input::library_name() const {
  llvm::StringRef name = llvm::sys::path::filename(path_);
  name.consume_front("lib");
  if (!name.consume_back(".a") && !name.consume_back(".so")) name = name.substr(0, name.find(".so."));
  return name.str();
}

std::vector<const Object*> Input::objects() const {
  if (kind_ == Kind::object || kind_ == Kind::shared) {
    if (objects_.empty()) objects_.emplace(0, Object{this, path_, *bytes_, symbols_of(*bytes_)});
    return {&objects_.begin()->second};
  }
  std::vector<const Object*> members;
  members.reserve(children_.size());
  for (const auto& [offset, child] : children_) members.push_back(member(offset));
  return members;
}

const Object* Input::member(std::uint64_t offset) const {
  auto child = children_.find(offset);
  if (child == children_.end()) return nullptr;
  auto [found, is_new] = objects_.try_emplace(offset);
  if (is_new) {
    auto bytes = llvm::expectedToOptional(child->second.getMemoryBufferRef()).value_or(llvm::MemoryBufferRef());
    found->second = {this, file_name() + "(" + llvm::sys::path::filename(bytes.getBufferIdentifier()).str() + ")",
                     bytes, symbols_of(bytes)};
  }
  return &found->second;
}

const Object* Input::member_defining(llvm::StringRef symbol) const {
  auto found = index_.find(symbol);
  return found == index_.end() ? nullptr : member(found->second);
}

std::vector<std::string> Input::script_inputs() const {
  std::vector<std::string> inputs;
  llvm::StringRef text = bytes_->getBuffer();
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(text.substr(std::min(text.find("GROUP"), text.find("INPUT"))), words, " \t\r\n(),\"");
  for (llvm::StringRef word : words)
    if (word.starts_with("-l") || word.contains(".so") || word.ends_with(".a") || word.ends_with(".o"))
      inputs.push_back(word.str());
  return inputs;
}

}  // namespace mayfly::compiler

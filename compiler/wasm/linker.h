#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringRef.h>
#include <llvm/BinaryFormat/ELF.h>

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace mayfly::translator {

/// Joins the objects that LLVM made into a compiled module. They need so little that this is all the linker there is.
class Linker {
 public:
  Linker(std::span<const std::string> objects, const std::vector<std::string>& function_names);

  std::uint64_t address_of(llvm::StringRef public_symbol) const;
  /// Adds a section that is in the file but is not loaded.
  void add_section(std::string name, std::string contents, std::uint64_t alignment);
  std::string finish();

 private:
  struct Section {
    std::string name;
    llvm::ELF::Elf64_Shdr header{};
    std::string contents;
  };
  struct Input;

  std::size_t section_named(llvm::StringRef name);
  void gather(Input& input);
  void assign_addresses();
  void define_symbols(const Input& input, const std::vector<std::string>& function_names);
  void relocate(const Input& input);
  std::uint64_t address_in(const Input& input, unsigned section, std::uint64_t offset) const;

  std::vector<Section> sections_;
  llvm::StringMap<std::uint64_t> public_symbols_;
};

/// Appends the bytes of a value that has no padding.
void append_bytes(std::string& to, const auto& value) {
  to.append(reinterpret_cast<const char*>(&value), sizeof value);
}

}  // namespace mayfly::translator

#pragma once

#include <elf.h>

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "base/failure.h"

namespace mayfly::core {

/// Reads a 64-bit x86 ELF file that may be hostile. Whatever is wrong with it fails as Status::bad_image.
class ElfFile {
 public:
  explicit ElfFile(std::span<const std::byte> bytes);

  std::span<const std::byte> bytes() const { return bytes_; }
  const Elf64_Ehdr& header() const { return header_; }
  const std::vector<Elf64_Phdr>& segments() const { return segments_; }
  std::optional<Elf64_Shdr> section(std::string_view name) const;

  /// `what` names the part, in case it lies outside the file.
  std::span<const std::byte> part(std::uint64_t offset, std::uint64_t size, std::string_view what) const;

  template <class T>
  std::vector<T> array(std::uint64_t offset, std::uint64_t size, std::string_view what) const {
    const auto source = part(offset, size, what);
    std::vector<T> items(size / sizeof(T));
    if (!items.empty()) std::memcpy(items.data(), source.data(), items.size() * sizeof(T));
    return items;
  }

  template <class Predicate>
  std::optional<Elf64_Sym> find_symbol(Predicate matches) const {
    const auto found = std::ranges::find_if(symbols_, matches);
    return found == symbols_.end() ? std::nullopt : std::optional(*found);
  }

  std::string_view name_of(const Elf64_Sym& symbol) const { return name_at(symbol_names_, symbol.st_name); }

 private:
  static std::string_view name_at(std::span<const std::byte> table, std::uint64_t offset);
  std::span<const std::byte> string_table(std::uint64_t index) const;
  void read_header();

  std::span<const std::byte> bytes_;
  Elf64_Ehdr header_{};
  std::vector<Elf64_Phdr> segments_;
  std::vector<Elf64_Shdr> sections_;
  std::vector<Elf64_Sym> symbols_;
  std::span<const std::byte> section_names_;
  std::span<const std::byte> symbol_names_;
};

}  // namespace mayfly::core

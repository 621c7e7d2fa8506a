#include "image/elf_file.h"

#include <algorithm>

namespace mayfly::core {

ElfFile::ElfFile(std::span<const std::byte> bytes) : bytes_(bytes) {
  read_header();
  segments_ = array<Elf64_Phdr>(header_.e_phoff, header_.e_phnum * sizeof(Elf64_Phdr), "program headers");
  sections_ = array<Elf64_Shdr>(header_.e_shoff, header_.e_shnum * sizeof(Elf64_Shdr), "section headers");
  if (!sections_.empty()) section_names_ = string_table(header_.e_shstrndx);
  if (const auto table = section(".symtab")) {
    symbols_ = array<Elf64_Sym>(table->sh_offset, table->sh_size, "symbols");
    symbol_names_ = string_table(table->sh_link);
  }
}

void ElfFile::read_header() {
  if (bytes_.size() < SELFMAG || std::memcmp(bytes_.data(), ELFMAG, SELFMAG) != 0)
    fail(Status::bad_image, "the image is {}", bytes_.empty() ? "empty" : "not an ELF file");
  header_ = array<Elf64_Ehdr>(0, sizeof header_, "ELF header").front();
  if (header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_ident[EI_DATA] != ELFDATA2LSB ||
      header_.e_machine != EM_X86_64)
    fail(Status::bad_image, "the image is for another machine than x86-64 (ELF class {}, machine {})",
         header_.e_ident[EI_CLASS], header_.e_machine);
  if ((header_.e_phnum > 0 && header_.e_phentsize != sizeof(Elf64_Phdr)) ||
      (header_.e_shnum > 0 && header_.e_shentsize != sizeof(Elf64_Shdr)))
    fail(Status::bad_image, "the image is malformed: its headers have the wrong size");
}

std::span<const std::byte> ElfFile::part(std::uint64_t offset, std::uint64_t size, std::string_view what) const {
  if (size == 0) return {};
  if (offset > bytes_.size() || size > bytes_.size() - offset)
    fail(Status::bad_image, "the image is truncated: its {} bytes do not hold all of its {}", bytes_.size(), what);
  return bytes_.subspan(offset, size);
}

std::span<const std::byte> ElfFile::string_table(std::uint64_t index) const {
  if (index >= sections_.size()) fail(Status::bad_image, "the image is malformed: a string table is missing");
  return part(sections_[index].sh_offset, sections_[index].sh_size, "names");
}

std::string_view ElfFile::name_at(std::span<const std::byte> table, std::uint64_t offset) {
  constexpr std::size_t longest = 1024;  // so that a table with no NUL is not read whole for each name
  if (offset >= table.size()) return {};
  const char* name = reinterpret_cast<const char*>(&table[offset]);
  return {name, strnlen(name, std::min(table.size() - offset, longest))};
}

std::optional<Elf64_Shdr> ElfFile::section(std::string_view name) const {
  const auto found = std::ranges::find(
      sections_, name, [&](const Elf64_Shdr& section) { return name_at(section_names_, section.sh_name); });
  return found == sections_.end() ? std::nullopt : std::optional(*found);
}

}  // namespace mayfly::core

#include "wasm/linker.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/Object/ELF.h>

#include <cstring>
#include <map>

#include "wasm/refusal.h"
#include "wasm/symbols.h"

namespace mayfly::translator {
namespace {

namespace elf = llvm::ELF;

constexpr std::uint64_t page_size = 4096;

// The sections that every module has, in the order of the file. What is loaded lies at the address of its offset.
enum : std::uint16_t { no_section, constants, call_frames, code, symbol_table, names };

struct FileHeader {
  elf::Elf64_Ehdr file;
  elf::Elf64_Phdr segments[2];
};

std::uint32_t add_name(std::string& table, llvm::StringRef name) {
  const std::uint32_t offset = table.size();
  table.append(name).push_back('\0');
  return offset;
}

/// Returns where the bytes begin.
std::uint64_t append_aligned(std::string& to, llvm::StringRef bytes, std::uint64_t alignment) {
  to.resize(llvm::alignTo(to.size(), std::max<std::uint64_t>(alignment, 1)));
  to.append(bytes);
  return to.size() - bytes.size();
}

elf::Elf64_Phdr segment(std::uint32_t flags, std::uint64_t begin, const elf::Elf64_Shdr& last) {
  const std::uint64_t size = last.sh_offset + last.sh_size - begin;
  return {elf::PT_LOAD, flags, begin, begin, begin, size, size, page_size};
}

}  // namespace

struct Linker::Input {
  struct Place {
    std::size_t section;
    std::uint64_t offset;
  };

  explicit Input(llvm::StringRef bytes)
      : file(llvm::cantFail(llvm::object::ELF64LEFile::create(bytes))), sections(llvm::cantFail(file.sections())) {
    const auto* table = llvm::find_if(sections, [](const auto& header) { return header.sh_type == elf::SHT_SYMTAB; });
    symbols = llvm::cantFail(file.symbols(table));
    symbol_names = llvm::cantFail(file.getStringTableForSymtab(*table));
  }

  llvm::object::ELF64LEFile file;
  llvm::object::ELF64LE::ShdrRange sections;
  llvm::object::ELF64LE::SymRange symbols;
  llvm::StringRef symbol_names;
  std::map<unsigned, Place> places;  ///< of the sections that are kept
};

Linker::Linker(std::span<const std::string> objects, const std::vector<std::string>& function_names)
    : sections_{
          {},
          {".rodata", {.sh_type = elf::SHT_PROGBITS, .sh_flags = elf::SHF_ALLOC, .sh_addralign = 64}},
          {".eh_frame", {.sh_type = elf::SHT_PROGBITS, .sh_flags = elf::SHF_ALLOC, .sh_addralign = 8}},
          {".text",
           {.sh_type = elf::SHT_PROGBITS, .sh_flags = elf::SHF_ALLOC | elf::SHF_EXECINSTR, .sh_addralign = page_size}},
          {".symtab",
           {.sh_type = elf::SHT_SYMTAB,
            .sh_link = names,
            .sh_info = 1,
            .sh_addralign = 8,
            .sh_entsize = sizeof(elf::Elf64_Sym)},
           std::string(sizeof(elf::Elf64_Sym), '\0')},
          {".strtab", {.sh_type = elf::SHT_STRTAB, .sh_addralign = 1}, std::string(1, '\0')},
      } {
  std::vector<Input> inputs(objects.begin(), objects.end());
  for (Input& input : inputs) gather(input);
  assign_addresses();
  for (const Input& input : inputs) define_symbols(input, function_names);
  for (const Input& input : inputs) relocate(input);
}

std::size_t Linker::section_named(llvm::StringRef name) {
  const std::size_t index =
      llvm::find_if(sections_, [&](const Section& section) { return name == section.name; }) - sections_.begin();
  if (index == sections_.size()) add_section(name.str(), {}, 1);
  return index;
}

void Linker::add_section(std::string name, std::string contents, std::uint64_t alignment) {
  sections_.push_back(
      {std::move(name), {.sh_type = elf::SHT_PROGBITS, .sh_addralign = alignment}, std::move(contents)});
}

void Linker::gather(Input& input) {
  for (const auto [index, header] : llvm::enumerate(input.sections)) {
    const llvm::StringRef name = llvm::cantFail(input.file.getSectionName(header));
    if (header.sh_flags & elf::SHF_WRITE) refuse("the compiler made a writable section, " + name);
    std::size_t section = constants;
    if (header.sh_flags & elf::SHF_EXECINSTR)
      section = code;
    else if (name == ".eh_frame" || name.starts_with(".debug_"))
      section = section_named(name);
    else if (!(header.sh_flags & elf::SHF_ALLOC))
      continue;
    const llvm::StringRef bytes = llvm::toStringRef(llvm::cantFail(input.file.getSectionContents(header)));
    // A gap would end the list of call frames.
    const std::uint64_t alignment = section == call_frames ? 1 : header.sh_addralign.value();
    input.places[index] = {section, append_aligned(sections_[section].contents, bytes, alignment)};
  }
}

void Linker::assign_addresses() {
  std::uint64_t next = sizeof(FileHeader);
  for (const auto loaded : {constants, call_frames, code}) {
    elf::Elf64_Shdr& header = sections_[loaded].header;
    header.sh_addr = llvm::alignTo(next, header.sh_addralign);
    next = header.sh_addr + sections_[loaded].contents.size();
  }
}

std::uint64_t Linker::address_in(const Input& input, unsigned section, std::uint64_t offset) const {
  const Input::Place& place = input.places.at(section);
  return sections_[place.section].header.sh_addr + place.offset + offset;
}

std::uint64_t Linker::address_of(llvm::StringRef public_symbol) const {
  const auto found = public_symbols_.find(public_symbol);
  if (found == public_symbols_.end()) refuse("the compiler made code that needs '" + public_symbol + "'");
  return found->second;
}

void Linker::define_symbols(const Input& input, const std::vector<std::string>& function_names) {
  for (const auto& symbol : input.symbols) {
    if (!input.places.contains(symbol.st_shndx)) continue;
    const llvm::StringRef name = llvm::cantFail(symbol.getName(input.symbol_names));
    const std::uint64_t address = address_in(input, symbol.st_shndx, symbol.st_value);
    if (symbol.isExternal()) public_symbols_[name] = address;
    if (const auto function = symbols::function_index(name)) {
      elf::Elf64_Sym named{.st_name = add_name(sections_[names].contents, function_names.at(*function)),
                           .st_shndx = code,
                           .st_value = address,
                           .st_size = symbol.st_size};
      named.setBindingAndType(elf::STB_GLOBAL, elf::STT_FUNC);
      append_bytes(sections_[symbol_table].contents, named);
    }
  }
}

void Linker::relocate(const Input& input) {
  for (const auto& header : input.sections) {
    if (header.sh_type != elf::SHT_RELA) continue;
    const Input::Place& place = input.places.at(header.sh_info);
    Section& section = sections_[place.section];
    for (const auto& relocation : llvm::cantFail(input.file.relas(header))) {
      const auto& symbol = input.symbols[relocation.getSymbol(false)];
      std::uint64_t value = relocation.r_addend;
      value += symbol.isUndefined() ? address_of(llvm::cantFail(symbol.getName(input.symbol_names)))
                                    : address_in(input, symbol.st_shndx, symbol.st_value);
      // Absolute addresses belong only in DWARF, which is never loaded.
      const std::uint32_t type = relocation.getType(false);
      if (type == elf::R_X86_64_PC32 || type == elf::R_X86_64_PLT32)
        value -= address_in(input, header.sh_info, relocation.r_offset);
      else if (section.header.sh_addr != 0 || (type != elf::R_X86_64_32 && type != elf::R_X86_64_64))
        refuse("the compiler made a relocation of type " + llvm::Twine(type) + " in " + section.name);
      std::memcpy(&section.contents.at(place.offset + relocation.r_offset), &value, type == elf::R_X86_64_64 ? 8 : 4);
    }
  }
}

std::string Linker::finish() {
  for (Section& section : sections_) section.header.sh_name = add_name(sections_[names].contents, section.name);
  std::string file(sizeof(FileHeader), '\0');
  for (Section& section : llvm::drop_begin(sections_)) {
    section.header.sh_offset = append_aligned(file, section.contents, section.header.sh_addralign);
    section.header.sh_size = section.contents.size();
  }
  const std::uint64_t section_headers = append_aligned(file, {}, alignof(elf::Elf64_Shdr));
  for (const Section& section : sections_) append_bytes(file, section.header);

  const FileHeader header{{.e_ident = {0x7f, 'E', 'L', 'F', elf::ELFCLASS64, elf::ELFDATA2LSB, elf::EV_CURRENT},
                           .e_type = elf::ET_DYN,
                           .e_machine = elf::EM_X86_64,
                           .e_version = elf::EV_CURRENT,
                           .e_entry = address_of(symbols::initialize),
                           .e_phoff = offsetof(FileHeader, segments),
                           .e_shoff = section_headers,
                           .e_ehsize = sizeof header.file,
                           .e_phentsize = sizeof(elf::Elf64_Phdr),
                           .e_phnum = std::size(header.segments),
                           .e_shentsize = sizeof(elf::Elf64_Shdr),
                           .e_shnum = static_cast<std::uint16_t>(sections_.size()),
                           .e_shstrndx = names},
                          {segment(elf::PF_R, 0, sections_[call_frames].header),
                           segment(elf::PF_R | elf::PF_X, sections_[code].header.sh_addr, sections_[code].header)}};
  std::memcpy(file.data(), &header, sizeof header);
  return file;
}

}  // namespace mayfly::translator

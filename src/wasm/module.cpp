#include "wasm/module.h"

#include <algorithm>

#include "wasm/cache.h"
#include "wasm/cpu.h"

namespace mayfly::core::wasm {
namespace {

constexpr std::uint32_t most_memory_pages = 1 << 16;

void require(bool holds, std::string_view otherwise) {
  if (!holds) fail(Status::bad_image, "the compiled module is damaged: {}", otherwise);
}

Elf64_Shdr required_section(const ElfFile& file, const char* name) {
  const auto section = file.section(name);
  if (!section) fail(Status::bad_image, "the image is not a compiled Wasm module: it has no section {}", name);
  return *section;
}

/// A linker leaves out a section that would be empty.
template <class T>
std::vector<T> items_of(const ElfFile& file, const char* name) {
  const Elf64_Shdr section = file.section(name).value_or(Elf64_Shdr{});
  require(section.sh_size % sizeof(T) == 0, formatted("its section {} ends in the middle of an item", name));
  return file.array<T>(section.sh_offset, section.sh_size, name);
}

/// Every version's header starts with this.
std::uint32_t version_of(const ElfFile& file) {
  const Elf64_Shdr header = required_section(file, MAYFLY_WASM_HEADER_SECTION);
  return file.array<std::uint32_t>(header.sh_offset, sizeof(std::uint32_t), "header").front();
}

class Strings {
 public:
  explicit Strings(const ElfFile& file) : text_(items_of<char>(file, MAYFLY_WASM_STRINGS_SECTION)) {
    allowance_ += 16 * file.bytes().size();
  }

  std::string operator[](mayfly_wasm_string string) {
    require(std::uint64_t{string.offset} + string.size <= text_.size(), "a string lies outside its section");
    require(string.size <= allowance_, "its strings are far longer than the file");
    allowance_ -= string.size;
    return {text_.begin() + string.offset, text_.begin() + string.offset + string.size};
  }

 private:
  std::vector<char> text_;
  std::size_t allowance_ = 1 << 20;  // strings may overlap, so a small file could name gigabytes of them
};

bool is_value_type(std::uint32_t code) { return code <= UINT8_MAX && type_name(static_cast<Type>(code)); }

std::vector<Type> value_types(std::string_view codes) {
  std::vector<Type> types;
  for (const unsigned char code : codes) {
    require(is_value_type(code), "a function has an unknown value type");
    types.push_back(Type{code});
  }
  return types;
}

Link link_from(const mayfly_wasm_link& stored, Strings& strings) {
  require(stored.role <= MAYFLY_WASM_EXPORT && stored.kind <= MAYFLY_WASM_TAG, "a link is of an unknown kind");
  return {.role = static_cast<mayfly_wasm_role>(stored.role),
          .kind = static_cast<mayfly_wasm_kind>(stored.kind),
          .is_mutable_or_shared = stored.is_mutable_or_shared != 0,
          .type = stored.type,
          .minimum = stored.minimum,
          .maximum = stored.has_maximum ? std::optional(stored.maximum) : std::nullopt,
          .module = strings[stored.module],
          .name = strings[stored.name],
          .original = stored.original,
          .entry = stored.entry};
}

std::string list_text(const std::vector<Type>& types) {
  std::string text;
  for (const Type type : types) text += formatted("{}{}", text.empty() ? "" : ", ", type_name(type));
  return text;
}

}  // namespace

std::shared_ptr<const Module> Module::compile(std::span<const std::byte> wasm,
                                              const mayfly::wasm::CompileOptions& options,
                                              const CompileExtras& extras) {
  require_wasm(wasm);
  const Compiler compiler(options, extras);
  const Cache cache;
  const Cache::Key key{compiler.identity(), wasm};
  auto cached = cache.find(key);
  const auto compiled =
      std::make_shared<const std::vector<std::byte>>(cached ? std::move(*cached) : compiler.compile(wasm));
  auto module = std::make_shared<const Module>(*compiled, compiled);
  if (!cached) cache.store(key, *compiled);
  return module;
}

std::shared_ptr<const Module> Module::parse(std::span<const std::byte> compiled, std::shared_ptr<const void> owner) {
  if (const ElfFile file(compiled); version_of(file) != MAYFLY_WASM_VERSION) return compile(source_in(file), {});
  return std::make_shared<const Module>(compiled, std::move(owner));
}

Module::Module(std::span<const std::byte> compiled, std::shared_ptr<const void> owner) : image_(compiled, owner) {
  const ElfFile& file = image_.file();
  if (const auto version = version_of(file); version != MAYFLY_WASM_VERSION)
    fail(Status::bad_image, "the compiled module has version {}, and this library runs version {}", version,
         MAYFLY_WASM_VERSION);
  require(file.header().e_type == ET_DYN, "it is not position-independent");
  require(std::ranges::count(image_.segments(), Access::read_write, &Image::Segment::access) == 0,
          "it has a writable segment");
  std::vector<SharedPages::Part> parts;
  for (const Image::Segment& segment : image_.segments())
    parts.push_back({raw(segment.memory.begin) - image_.bias(), segment.contents, segment.access});
  code_ = std::make_shared<const SharedPages>(std::move(parts), std::move(owner));

  const auto headers = items_of<mayfly_wasm_header>(file, MAYFLY_WASM_HEADER_SECTION);
  require(headers.size() == 1, "its header has the wrong size");
  Strings strings(file);
  require_cpu_features(strings[headers.front().cpu_features]);

  for (const auto& type : items_of<mayfly_wasm_type>(file, MAYFLY_WASM_TYPES_SECTION))
    types_.push_back({value_types(strings[type.parameters]), value_types(strings[type.results])});
  for (const auto& link : items_of<mayfly_wasm_link>(file, MAYFLY_WASM_LINKS_SECTION)) add(link_from(link, strings));

  instance_size_ = headers.front().instance_size;
  require(instance_size_ >= sizeof(std::uint64_t) * (1 + types_.size() + links_.size()),
          "its instance is too small for its types and links");
}

void Module::add(Link link) {
  const bool has_storage = link.kind == MAYFLY_WASM_MEMORY || link.kind == MAYFLY_WASM_TABLE;
  require(links_.empty() || links_.back().role <= link.role, "its links are out of order");
  require(link.role != MAYFLY_WASM_DEFINITION || has_storage, "it defines a link that is no memory or table");

  if (link.role == MAYFLY_WASM_EXPORT && has_storage) {
    require(link.original < links_.size() && links_[link.original].kind == link.kind &&
                links_[link.original].role != MAYFLY_WASM_EXPORT,
            "it exports a memory or table that it does not have");
  } else {
    check_type(link);
  }
  if (link.role == MAYFLY_WASM_EXPORT) {
    require(link.kind != MAYFLY_WASM_FUNCTION || image_.is_code(GuestAddress{link.entry} + image_.bias()),
            "an exported function is not in its code");
    require(exports_.emplace(link.name, links_.size()).second, "two exports have one name");
  }
  links_.push_back(std::move(link));
}

void Module::check_type(const Link& link) const {
  require(link.minimum <= link.maximum.value_or(UINT32_MAX), "a minimum is above its maximum");
  switch (link.kind) {
    case MAYFLY_WASM_FUNCTION:
    case MAYFLY_WASM_TAG:
      return require(link.type < types_.size(), "a function or tag has an unknown type");
    case MAYFLY_WASM_TABLE:
      return require(link.type == std::to_underlying(Type::funcref) || link.type == std::to_underlying(Type::externref),
                     "a table does not hold references");
    case MAYFLY_WASM_MEMORY:
      return require(link.maximum.value_or(link.minimum) <= most_memory_pages, "a memory is larger than 4 GiB");
    case MAYFLY_WASM_GLOBAL:
      return require(is_value_type(link.type), "a global has an unknown type");
  }
}

std::optional<std::uint32_t> Module::find_export(std::string_view name) const {
  const auto found = exports_.find(name);
  return found == exports_.end() ? std::nullopt : std::optional(found->second);
}

const Link& Module::exported_function(std::string_view name) const {
  const auto index = find_export(name);
  if (!index) fail(Status::bad_argument, "the module exports no function named '{}'", printable(name));
  if (links_[*index].kind != MAYFLY_WASM_FUNCTION)
    fail(Status::bad_argument, "the module's export '{}' is not a function", printable(name));
  return links_[*index];
}

std::span<const std::byte> source_in(const ElfFile& compiled) {
  const Elf64_Shdr source = required_section(compiled, MAYFLY_WASM_SOURCE_SECTION);
  return compiled.part(source.sh_offset, source.sh_size, "source");
}

const char* type_name(Type type) {
  switch (type) {
    case Type::i32:
      return "i32";
    case Type::i64:
      return "i64";
    case Type::f32:
      return "f32";
    case Type::f64:
      return "f64";
    case Type::v128:
      return "v128";
    case Type::funcref:
      return "funcref";
    case Type::externref:
      return "externref";
  }
  return nullptr;
}

std::string signature_text(const Signature& signature) {
  const std::string results = list_text(signature.results);
  return formatted("({}) -> {}", list_text(signature.parameters),
                   signature.results.size() == 1 ? results : formatted("({})", results));
}

}  // namespace mayfly::core::wasm

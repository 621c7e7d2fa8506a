#include "wasm/manifest.h"

#include <llvm/ADT/StringExtras.h>
#include <wabt/cast.h>

#include "wasm/symbols.h"

namespace mayfly::translator {
namespace {

using wabt::ExternalKind;

static_assert(std::to_underlying(ExternalKind::Func) == MAYFLY_WASM_FUNCTION &&
              std::to_underlying(ExternalKind::Table) == MAYFLY_WASM_TABLE &&
              std::to_underlying(ExternalKind::Memory) == MAYFLY_WASM_MEMORY &&
              std::to_underlying(ExternalKind::Global) == MAYFLY_WASM_GLOBAL &&
              std::to_underlying(ExternalKind::Tag) == MAYFLY_WASM_TAG);

/// wabt keeps a type as the signed number that its byte encodes.
std::uint8_t byte_of(wabt::Type type) { return static_cast<unsigned>(type) & 0x7fU; }

void set_limits(mayfly_wasm_link& link, const wabt::Limits& limits) {
  link.is_mutable_or_shared = limits.is_shared;
  link.has_maximum = limits.has_max;
  link.minimum = limits.initial;
  link.maximum = limits.max;
}

mayfly_wasm_link describe(const wabt::Module& module, mayfly_wasm_role role, ExternalKind kind, Index item) {
  mayfly_wasm_link link{.role = static_cast<std::uint8_t>(role), .kind = static_cast<std::uint8_t>(kind)};
  switch (kind) {
    case ExternalKind::Func:
      link.type = module.funcs[item]->decl.type_var.index();
      break;
    case ExternalKind::Table:
      link.type = byte_of(module.tables[item]->elem_type);
      set_limits(link, module.tables[item]->elem_limits);
      break;
    case ExternalKind::Memory:
      set_limits(link, module.memories[item]->page_limits);
      break;
    case ExternalKind::Global:
      link.type = byte_of(module.globals[item]->type);
      link.is_mutable_or_shared = module.globals[item]->mutable_;
      break;
    case ExternalKind::Tag:
      link.type = module.tags[item]->decl.type_var.index();
      break;
  }
  return link;
}

class Strings {
 public:
  mayfly_wasm_string add(std::string_view text) {
    bytes += text;
    return {static_cast<std::uint32_t>(bytes.size() - text.size()), static_cast<std::uint32_t>(text.size())};
  }
  mayfly_wasm_string add(const wabt::TypeVector& types) {
    std::string encoded;
    for (const wabt::Type type : types) append_bytes(encoded, byte_of(type));
    return add(encoded);
  }

  std::string bytes;
};

/// In the order that Layout numbers them.
std::string encode_links(const Linker& linker, const Plan& plan, Strings& strings) {
  const wabt::Module& module = plan.module;
  std::string links;
  std::array<Index, wabt::kExternalKindCount> imported_so_far{};
  for (const wabt::Import* imported : module.imports) {
    const Index item = imported_so_far.at(std::to_underlying(imported->kind()))++;
    mayfly_wasm_link link = describe(module, MAYFLY_WASM_IMPORT, imported->kind(), item);
    link.module = strings.add(imported->module_name);
    link.name = strings.add(imported->field_name);
    append_bytes(links, link);
  }
  for (Index table = module.num_table_imports; table < module.tables.size(); ++table)
    append_bytes(links, describe(module, MAYFLY_WASM_DEFINITION, ExternalKind::Table, table));
  for (Index memory = module.num_memory_imports; memory < module.memories.size(); ++memory)
    append_bytes(links, describe(module, MAYFLY_WASM_DEFINITION, ExternalKind::Memory, memory));
  for (const wabt::Export* exported : module.exports) {
    const Index item = exported->var.index();
    mayfly_wasm_link link = describe(module, MAYFLY_WASM_EXPORT, exported->kind, item);
    link.name = strings.add(exported->name);
    link.original = plan.layout.link_of(exported->kind, item).value_or(0);
    if (exported->kind == ExternalKind::Func) link.entry = linker.address_of(symbols::entry(item));
    append_bytes(links, link);
  }
  return links;
}

}  // namespace

void add_manifest(Linker& linker, const Plan& plan, std::string_view wasm) {
  Strings strings;
  std::string header;
  append_bytes(header, mayfly_wasm_header{MAYFLY_WASM_VERSION, static_cast<std::uint32_t>(plan.layout.size()),
                                          strings.add(llvm::join(plan.target.features, ","))});
  std::string types;
  for (const wabt::TypeEntry* type : plan.module.types) {
    const wabt::FuncSignature& signature = wabt::cast<wabt::FuncType>(type)->sig;
    append_bytes(types, mayfly_wasm_type{strings.add(signature.param_types), strings.add(signature.result_types)});
  }
  linker.add_section(MAYFLY_WASM_HEADER_SECTION, header, alignof(mayfly_wasm_header));
  linker.add_section(MAYFLY_WASM_TYPES_SECTION, types, alignof(mayfly_wasm_type));
  linker.add_section(MAYFLY_WASM_LINKS_SECTION, encode_links(linker, plan, strings), alignof(mayfly_wasm_link));
  linker.add_section(MAYFLY_WASM_STRINGS_SECTION, strings.bytes, 1);
  linker.add_section(MAYFLY_WASM_SOURCE_SECTION, std::string(wasm), 1);
}

}  // namespace mayfly::translator

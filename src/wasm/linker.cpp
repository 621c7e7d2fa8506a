#include "wasm/linker.h"

#include <algorithm>
#include <array>

#include "wasm/values.h"

namespace mayfly::core::wasm {
namespace {

const char* kind_name(mayfly_wasm_kind kind) {
  return std::array{"function", "table", "memory", "global", "tag"}.at(kind);
}

bool limits_match(const Link& wanted, std::uint64_t size, std::optional<std::uint32_t> maximum) {
  return size >= wanted.minimum && (!wanted.maximum || (maximum && *maximum <= *wanted.maximum));
}

class Linker {
 public:
  Linker(const std::shared_ptr<const Module>& module, const Setting& setting, Shape& shape, TenantMemory& memory)
      : module_(*module), setting_(setting), shape_(shape), memory_(memory), instance_{module} {}

  void link() {
    const std::vector<Link>& links = module_.links();
    std::vector<std::uint64_t> link_words(links.size());
    for (std::uint32_t i = 0; i < links.size(); ++i)
      if (links[i].role == MAYFLY_WASM_IMPORT) link_words[i] = resolve(links[i], i);

    instance_.offset = allocate(module_.instance_size());
    for (std::uint32_t i = 0; i < links.size(); ++i) {
      const Link& link = links[i];
      if (link.role == MAYFLY_WASM_DEFINITION)
        link_words[i] = raw(link.kind == MAYFLY_WASM_MEMORY ? define_memory(link) : define_table(link));
      if (link.kind == MAYFLY_WASM_MEMORY && link.role != MAYFLY_WASM_EXPORT && !instance_.first_memory)
        instance_.first_memory = index_of(shape_.memories, link_words[i]);
    }

    std::vector<std::uint64_t> words{raw(instance_.offset)};
    for (const Signature& type : module_.types())
      words.push_back(shape_.type_ids.try_emplace(type, shape_.type_ids.size() + 1).first->second);
    words.insert(words.end(), link_words.begin(), link_words.end());
    memory_.write(instance_.offset, std::as_bytes(std::span(words)));
    memory_.hold(module_.code());
    shape_.instances.push_back(std::move(instance_));
  }

 private:
  [[noreturn]] static void refuse(const char* problem, const Link& import, std::string_view detail) {
    fail(Status::bad_argument, "{}: the module imports the {} {}.{}, {}", problem, kind_name(import.kind),
         printable(import.module), printable(import.name), detail);
  }

  [[noreturn]] static void refuse_type(const Link& import, std::string_view detail) {
    refuse("incompatible import type", import, detail);
  }

  static std::size_t index_of(const auto& objects, std::uint64_t record) {
    const auto found = std::ranges::find_if(objects, [&](const auto& object) { return raw(object.record) == record; });
    if (found == objects.end()) fail(Status::bad_result, "an instance exports a memory or table that it does not have");
    return found - objects.begin();
  }

  std::uint64_t resolve(const Link& import, std::uint32_t index) {
    if (const auto named = shape_.names.find(import.module); named != shape_.names.end()) {
      const Shape::Instance& exporter = shape_.instances[named->second];
      if (const auto exported = exporter.module->find_export(import.name))
        return resolve_to(import, exporter, *exported);
    }
    const auto function = setting_.host_functions.find(import.module + "." + import.name);
    if (function == setting_.host_functions.end() || import.kind != MAYFLY_WASM_FUNCTION)
      refuse("unknown import", import, "which no host function or library supplies");
    const Signature& wanted = module_.types()[import.type];
    if (signature_of(function->second) != wanted)
      refuse_type(import, formatted("as {}, but the host function is {}", signature_text(wanted),
                                    Record{import.name, function->second.types()}.signature()));
    instance_.host_functions[index] = &*function;
    return 0;
  }

  std::uint64_t resolve_to(const Link& import, const Shape::Instance& exporter, std::uint32_t index) const {
    const Link& exported = exporter.module->links()[index];
    if (exported.kind != import.kind) refuse_type(import, formatted("but that is a {}", kind_name(exported.kind)));
    const auto word = memory_.load<std::uint64_t>(exporter.link_word(index));
    if (import.kind == MAYFLY_WASM_FUNCTION || import.kind == MAYFLY_WASM_TAG) {
      const Signature& wanted = module_.types()[import.type];
      if (const Signature& offered = exporter.module->types()[exported.type]; offered != wanted)
        refuse_type(import, formatted("as {}, but it is {}", signature_text(wanted), signature_text(offered)));
    } else if (!matches(import, exported, word)) {
      refuse_type(import, "but with another type or other limits than it has");
    }
    return word;
  }

  bool matches(const Link& import, const Link& exported, std::uint64_t word) const {
    if (import.kind == MAYFLY_WASM_GLOBAL)
      return import.type == exported.type && import.is_mutable_or_shared == exported.is_mutable_or_shared;
    if (import.kind == MAYFLY_WASM_TABLE) {
      const Shape::Table& table = shape_.tables[index_of(shape_.tables, word)];
      return import.type == table.type &&
             limits_match(import, memory_.load<mayfly_wasm_table>(table.record).size, table.declared_maximum);
    }
    const std::size_t index = index_of(shape_.memories, word);
    const Shape::Memory& memory = shape_.memories[index];
    return import.is_mutable_or_shared == memory.is_shared &&
           limits_match(import, memory_.memory_sizes()[index] / wasm_page_size, memory.declared_maximum);
  }

  Offset allocate(std::uint64_t size) {
    size = round_up(size, 64);
    const bool is_small =
        size <= small_objects.size() / 4 && small_objects.contains(Range::of(shape_.next_small, size));
    Offset& next = is_small ? shape_.next_small : shape_.next_large;
    if (!is_small && !large_objects.contains(Range::of(next, size)))
      fail(Status::out_of_memory,
           "a tenant's tables and instances may take {} in all; lower its limit on table elements",
           size_text(large_objects.size()));
    return std::exchange(next, next + size);
  }

  Offset define_memory(const Link& link) {
    const std::uint64_t size = link.minimum * wasm_page_size;
    const std::uint64_t limit = round_up(std::min(setting_.limits.memory_bytes, most_memory_bytes), wasm_page_size);
    const std::size_t index = shape_.memories.size();
    if (index == setting_.memories || size > std::max(limit, setting_.largest_memory))
      fail(Status::out_of_memory, "the tenant has no room for another memory of {}", size_text(size));

    const Offset record = allocate(sizeof(mayfly_wasm_memory));
    memory_.store(record, mayfly_wasm_memory{raw(memory_.base_of_memory(index)), size});
    std::vector<std::uint64_t> sizes = memory_.memory_sizes();
    sizes.push_back(size);
    memory_.set_memory_sizes(sizes);
    const std::uint64_t declared = link.maximum ? *link.maximum * wasm_page_size : most_memory_bytes;
    shape_.memories.push_back(
        {record, link.maximum, std::max(size, std::min(declared, limit)), link.is_mutable_or_shared});
    return record;
  }

  Offset define_table(const Link& link) {
    const std::size_t limit = setting_.limits.table_elements;
    if (link.minimum > limit)
      fail(Status::out_of_memory, "the module has a table of {} elements, and the limit is {}", link.minimum, limit);
    const auto capacity = static_cast<std::uint32_t>(std::min<std::size_t>(link.maximum.value_or(UINT32_MAX), limit));
    const Offset record = allocate(sizeof(mayfly_wasm_table));
    memory_.store(record, mayfly_wasm_table{raw(allocate(8ULL * capacity)), link.minimum, capacity});
    shape_.tables.push_back({record, link.maximum, link.type});
    return record;
  }

  const Module& module_;
  const Setting& setting_;
  Shape& shape_;
  TenantMemory& memory_;
  Shape::Instance instance_;
};

}  // namespace

void add_instance(const std::shared_ptr<const Module>& module, const Setting& setting, Shape& shape,
                  TenantMemory& memory) {
  Linker(module, setting, shape, memory).link();
}

}  // namespace mayfly::core::wasm

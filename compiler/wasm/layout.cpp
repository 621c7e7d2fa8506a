#include "wasm/layout.h"

#include <llvm/Support/MathExtras.h>

#include <algorithm>
#include <utility>

namespace mayfly::translator {

Layout::Layout(const wabt::Module& module, std::vector<Index> referenced) : referenced_(std::move(referenced)) {
  Index links = 0;
  const auto links_of = [&](wabt::ExternalKind kind) -> auto& { return item_links_.at(std::to_underlying(kind)); };
  for (const wabt::Import* imported : module.imports) links_of(imported->kind()).push_back(links++);
  for (auto& tables = links_of(wabt::ExternalKind::Table); tables.size() < module.tables.size();)
    tables.push_back(links++);
  for (auto& memories = links_of(wabt::ExternalKind::Memory); memories.size() < module.memories.size();)
    memories.push_back(links++);
  first_export_ = links;

  const auto take = [&](std::uint64_t count, std::uint64_t each) { return std::exchange(size_, size_ + count * each); };
  take(module.types.size(), word);
  links_ = take(links + module.exports.size(), word);
  size_ = llvm::alignTo(size_, sizeof(mayfly_wasm_slot));
  globals_ = take(module.globals.size(), sizeof(mayfly_wasm_slot));
  descriptors_ = take(referenced_.size(), sizeof(Descriptor));
  tags_ = take(module.tags.size(), 1);
  element_segments_ = take(module.elem_segments.size(), 1);
  data_segments_ = take(module.data_segments.size(), 1);
  size_ = llvm::alignTo(size_, sizeof(mayfly_wasm_memory));
}

std::optional<Index> Layout::link_of(wabt::ExternalKind kind, Index item) const {
  const std::vector<Index>& links = item_links_.at(std::to_underlying(kind));
  return item < links.size() ? std::optional(links[item]) : std::nullopt;
}

std::uint64_t Layout::descriptor(Index function) const {
  return descriptors_ + sizeof(Descriptor) * (std::ranges::lower_bound(referenced_, function) - referenced_.begin());
}

}  // namespace mayfly::translator

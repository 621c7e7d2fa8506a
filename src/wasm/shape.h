// The host's own record of what a tenant is made of. Nothing that keeps tenants apart is read back from a guest.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "wasm/module.h"
#include "wasm/tenant_map.h"

namespace mayfly::core::wasm {

/// What holds for a tenant from its first instance on, and for all that stem from it.
struct Setting {
  mayfly::wasm::Limits limits;
  HostFunctions host_functions;
  std::string trust_group;
  std::uint32_t memories = 1;        // the most that it will ever have
  std::uint64_t largest_memory = 0;  // at first; it matters only if it is above the limit
  bool survives_traps = false;       // keeps its state after a failed call, as the specification has it
};

struct Shape {
  struct Instance {
    /// Of the word for one of the module's links.
    Offset link_word(std::size_t index) const { return offset + 8 * (1 + module->types().size() + index); }

    std::shared_ptr<const Module> module;
    Offset offset{};
    std::optional<std::size_t> first_memory;
    std::map<std::uint32_t, const HostFunctions::value_type*> host_functions;  // by link
  };

  struct Memory {
    Offset record;
    std::optional<std::uint32_t> declared_maximum;
    std::uint64_t most_bytes;
    bool is_shared;
  };

  struct Table {
    Offset record;
    std::optional<std::uint32_t> declared_maximum;
    std::uint32_t type;
  };

  std::vector<Instance> instances;
  std::map<std::string, std::size_t, std::less<>> names;  // of the instances that others may import from
  std::vector<Memory> memories;
  std::vector<Table> tables;
  std::map<Signature, std::uint64_t> type_ids;
  Offset next_small = small_objects.begin;
  Offset next_large = large_objects.begin;
};

}  // namespace mayfly::core::wasm

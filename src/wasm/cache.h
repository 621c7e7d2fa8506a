#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.h"

namespace mayfly::core::wasm {

/// Compiled modules, in a folder that any number of this user's processes share. Trouble with it is only ever a miss.
class Cache {
 public:
  struct Key {
    std::string compiler;  // its identity
    std::span<const std::byte> wasm;
  };

  /// In the folder, and of the size, that the environment says.
  Cache();
  Cache(const std::filesystem::path& folder, std::uint64_t most_bytes);

  /// Why nothing will be kept, or else empty.
  const std::string& trouble() const { return trouble_; }

  std::optional<std::vector<std::byte>> find(const Key& key) const;
  /// Makes room by removing what was used longest ago.
  void store(const Key& key, std::span<const std::byte> compiled) const;

 private:
  void trim() const;

  Descriptor folder_;  // entries are reached through this, so that nobody can swap the folder after it was checked
  std::uint64_t most_bytes_;
  std::string trouble_;
};

}  // namespace mayfly::core::wasm

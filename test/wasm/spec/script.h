#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include <nlohmann/json.hpp>

namespace mayfly::test::spec {

using Json = nlohmann::json;

/// A .wast file, as wast2json converts it.
class Script {
 public:
  /// `scratch` is a new folder for its modules.
  Script(const std::filesystem::path& file, std::filesystem::path scratch);

  const Json& commands() const { return commands_; }
  std::vector<std::byte> module_of(const Json& command) const;

  /// The features that the script knows nothing of, and so may call invalid. Its folder's name tells its proposal.
  const std::vector<std::string>& later_features() const { return later_features_; }

 private:
  std::filesystem::path scratch_;
  Json commands_;
  std::vector<std::string> later_features_;
};

}  // namespace mayfly::test::spec

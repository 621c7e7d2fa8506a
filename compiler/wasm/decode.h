#pragma once

#include <wabt/feature.h>
#include <wabt/ir.h>

#include <string>
#include <string_view>
#include <vector>

namespace mayfly::translator {

/// A module that is valid, and within the limits.
struct Source {
  wabt::Module module;
  std::vector<std::string> function_names;  ///< for backtraces
};

/// All that Mayfly compiles, less those that are named as in wabt's options.
wabt::Features features_without(const std::vector<std::string>& disabled);

/// Fills in `source`, or refuses the module.
void decode(std::string_view wasm, const wabt::Features& features, Source& source);

}  // namespace mayfly::translator

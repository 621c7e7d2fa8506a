#pragma once

#include "wasm/decode.h"
#include "wasm/layout.h"
#include "wasm/partition.h"
#include "wasm/survey.h"
#include "wasm/target.h"

namespace mayfly::translator {

/// All that is decided before translation begins. The threads share it, and only read it.
struct Plan {
  const Target& target;
  const wabt::Module& module;
  const std::vector<std::string>& function_names;
  Survey survey{module};
  Layout layout{module, survey.referenced_functions()};
  Partition partition{module, survey};
};

}  // namespace mayfly::translator

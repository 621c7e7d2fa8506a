#pragma once

#include <cstddef>
#include <vector>

#include "wasm/survey.h"

namespace mayfly::translator {

/// Functions that are optimised together, on one thread.
struct Part {
  std::vector<Index> functions;
  std::vector<Index> borrowed;  ///< small ones of other parts, to be inlined here
  std::size_t size = 0;         ///< in instructions
};

/// Depends on the module alone, so that the output is the same on any number of cores.
struct Partition {
  Partition(const wabt::Module& module, const Survey& survey);

  std::vector<Part> parts;      ///< at least one
  std::vector<bool> is_public;  ///< for each function, whether code outside its part may name it
};

}  // namespace mayfly::translator

#pragma once

#include <wabt/ir.h>

#include <cstddef>
#include <optional>
#include <vector>

namespace mayfly::translator {

using wabt::Index;

struct FunctionFacts {
  std::size_t size = 0;        ///< in instructions
  std::vector<Index> callees;  ///< each once; none is an import
  bool makes_tail_calls = false;
  bool is_referenced = false;  ///< a funcref may name it
  bool escapes = false;        ///< it is reached other than by a call that names it
};

/// The functions in a table that never changes and that no other instance sees, so that it can be part of the code.
using FixedTable = std::vector<std::optional<Index>>;

/// What must be known of the whole module before any one function is translated.
struct Survey {
  explicit Survey(const wabt::Module& module);

  std::vector<Index> referenced_functions() const;

  std::vector<FunctionFacts> functions;
  std::vector<std::optional<FixedTable>> fixed_tables;
  std::vector<Index> first_equal_types;
  bool tail_calls_may_leave = false;  ///< for another instance
};

/// The function that an element names, unless it is null.
std::optional<Index> function_of(const wabt::ExprList& element);

}  // namespace mayfly::translator

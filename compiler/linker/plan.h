// Decides which images a program needs: one for each annotated function, or one for each config that keeps state.
#pragma once

#include <string>
#include <vector>

#include "linker/program.h"

namespace mayfly::compiler {

struct PlannedFunction {
  std::string name;  ///< of its record, and unique in its image
  std::string link_symbol;
  const llvm::Function* body;
  const llvm::Function* entry;
};

struct Plan {
  std::vector<PlannedFunction> functions;
  const llvm::GlobalValue* init = nullptr;

  /// "'push', 'pop'", for messages.
  std::string title() const;
};

std::vector<Plan> plan_images(Program& program);

/// Fails if some file calls a function as annotated, while its definition is not.
void check_promises(const HostLink& host);

}  // namespace mayfly::compiler

// Gathers what an image reaches into one module, and adds what the host looks for in an image.
#pragma once

#include <memory>

#include <llvm/ADT/MapVector.h>

#include "linker/reach.h"

namespace mayfly::compiler {

struct GuestModule {
  std::unique_ptr<llvm::Module> module;
  /// From each variable's definition in its unit, to its copy here.
  llvm::MapVector<const llvm::GlobalVariable*, llvm::GlobalVariable*> variables;
  /// Runs the constructors and the config's `.init`.
  llvm::Function* start_up;
};

GuestModule make_guest_module(Program& program, const Plan& plan, const Reach& reach);

}  // namespace mayfly::compiler

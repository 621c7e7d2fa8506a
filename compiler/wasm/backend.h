#pragma once

#include <string>

#include "wasm/plan.h"

namespace mayfly::translator {

/// Call this once, before any of the others.
void start_llvm();

/// Each returns an ELF object, and may run on any thread.
std::string compile_part(const Plan& plan, const Part& part);
std::string compile_glue(const Plan& plan);

}  // namespace mayfly::translator

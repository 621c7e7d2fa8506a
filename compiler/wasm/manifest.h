#pragma once

#include <string_view>

#include "wasm/linker.h"
#include "wasm/plan.h"

namespace mayfly::translator {

/// Adds the sections from which the host learns what a module needs and offers.
void add_manifest(Linker& linker, const Plan& plan, std::string_view wasm);

}  // namespace mayfly::translator

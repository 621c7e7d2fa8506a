#pragma once

#include "wasm/builder.h"

namespace mayfly::translator {

/// Turns the forms that suit the optimiser into those that suit the code generator.
void lower(Builder& b);

}  // namespace mayfly::translator

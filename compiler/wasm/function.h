#pragma once

#include "wasm/builder.h"

namespace mayfly::translator {

/// Defines a part's functions, and those that it borrows.
void translate_functions(Builder& b, const Part& part);

}  // namespace mayfly::translator

#pragma once

#include "wasm/builder.h"

namespace mayfly::translator {

/// Defines all of a module but its Wasm functions: constants, `initialize`, entries, and stubs that call the host.
void emit_glue(Builder& b);

}  // namespace mayfly::translator

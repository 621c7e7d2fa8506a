#pragma once

#include "wasm/builder.h"

namespace mayfly::translator {

/// Emits an instruction that only computes, scalar or SIMD. `lane` is the immediate of those that name one.
Value* emit_numeric(Builder& b, wabt::Opcode opcode, const Values& operands, unsigned lane = 0);

}  // namespace mayfly::translator

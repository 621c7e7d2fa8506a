#pragma once

#include <llvm/ADT/Twine.h>

#include <cstdint>

#include "wasm/module_limits.h"

namespace mayfly::translator {

/// Prints one line and ends the process with status 1, from any thread.
[[noreturn]] void refuse(const llvm::Twine& reason);

void require_within(const Limit& limit, std::uint64_t count);

/// Makes a failed allocation, or a fatal error of LLVM's, a refusal too.
void refuse_on_failures();

}  // namespace mayfly::translator

// What `mayfly compile` and `mayfly run` share in reading Wasm.
#pragma once

#include <filesystem>

#include "wasm/compiler.h"

namespace mayfly::cli {

enum class FileKind { wasm, compiled_wasm, other };

/// Wasm's text format counts as Wasm, so that it gets Wasm's advice.
FileKind kind_of(const std::filesystem::path& file);

/// Has the compiler show its progress, if standard error is a terminal.
core::wasm::CompileExtras with_progress();

}  // namespace mayfly::cli

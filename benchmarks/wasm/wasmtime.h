#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>

namespace mayfly::benchmarks {

using Run = std::function<std::uint32_t()>;

/// Compiles a program with Wasmtime's default settings, prepares it, and gives its `run`.
Run prepare_in_wasmtime(const std::filesystem::path& library, std::span<const std::byte> wasm);

/// The address of a function in a shared library, which stays loaded.
void* find_function(const std::filesystem::path& library, const char* name);

}  // namespace mayfly::benchmarks

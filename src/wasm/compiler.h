// The program mayfly-wasm, as the library sees it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <mayfly/wasm.hpp>

namespace mayfly::core::wasm {

inline constexpr std::size_t most_wasm_bytes = 256 << 20;
inline constexpr std::size_t most_compiled_bytes = 2ULL << 30;

/// Options for the project's own programs.
struct CompileExtras {
  std::vector<std::string> disabled_features;  // by wabt's names
  std::optional<int> progress_descriptor;      // a terminal
};

/// Refuses, as Status::bad_image, what is too large or is plainly not binary Wasm.
void require_wasm(std::span<const std::byte> wasm);

class Compiler {
 public:
  /// Finds the program, or fails as Status::unavailable.
  explicit Compiler(mayfly::wasm::CompileOptions options, CompileExtras extras = {});

  /// All that the output depends on besides the Wasm. This starts no process.
  std::string identity() const;

  /// Gives the compiled module. Fails as Status::bad_image if the Wasm is refused, and as Status::timeout or
  /// Status::out_of_memory at a limit.
  std::vector<std::byte> compile(std::span<const std::byte> wasm) const;

 private:
  std::vector<std::string> arguments() const;
  [[noreturn]] void explain(int wait_status, const std::string& said) const;

  mayfly::wasm::CompileOptions options_;
  CompileExtras extras_;
  std::filesystem::path program_;
};

}  // namespace mayfly::core::wasm

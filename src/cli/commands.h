// Each command is one file. This header spares those files CLI11's, which is slow to compile.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <mayfly/error.hpp>
#include <mayfly/options.hpp>

namespace mayfly::cli {

/// The exit status when Mayfly itself fails, as for env(1) and timeout(1).
inline constexpr int own_failure = 125;

struct RunArguments {
  std::vector<std::string> command;  // the file, then its arguments
  std::vector<std::string> rules;
  std::vector<std::string> environment;
  std::optional<std::uint32_t> timeout_ms;
  std::size_t memory_bytes = Limits().memory_bytes;
  bool trace = false;
  bool learn = false;
  std::optional<std::string> invoke;  // the export, if the file is Wasm

  Duration timeout() const { return timeout_ms ? std::chrono::milliseconds(*timeout_ms) : forever; }
};

struct CompileArguments {
  std::string file;
  std::optional<std::string> output;
  std::optional<std::string> cpu;
  bool without_segue = false;
};

// Each gives the program's exit status.
int doctor();
int run(RunArguments arguments);
int invoke(const RunArguments& arguments);
int compile(const CompileArguments& arguments);

/// Prints the error, and gives the exit status for it.
int explain(const Error& error);

}  // namespace mayfly::cli

#include "tools.h"

#include <array>

#include <catch2/catch.hpp>

#include "base/file.h"
#include "base/launch.h"
#include "base/memory_file.h"

namespace mayfly::test {

Outcome run_tool(const std::vector<std::string>& command, const std::string& input) {
  std::array<core::Descriptor, 4> files;
  core::Launch launch{.purpose = "a tool", .path = command.front(), .arguments = command};
  for (core::Descriptor& file : files) {
    file = core::create_memory_file("stream", 0);
    launch.descriptors.push_back(file.get());
  }
  core::write_at(files[0], std::as_bytes(std::span(input)), 0);
  const auto text_of = [](const core::Descriptor& file) {
    const auto bytes = core::read_file(file, "an output", SIZE_MAX);
    return std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  };
  const int status = launch_and_wait(launch, std::chrono::seconds(60)).wait_status;
  return {status, text_of(files[1]), text_of(files[2]), text_of(files[3])};
}

std::string binary_of(const std::string& text) {
  const Outcome assembled = run_tool({MAYFLY_WAT2WASM, "--enable-all", "--no-check", "--output=-", "-"}, text);
  REQUIRE(assembled.errors == "");  // NOLINT(readability-container-size-empty): this shows them
  return assembled.output;
}

Outcome run_compiler(const std::string& wasm, std::vector<std::string> options) {
  options.insert(options.begin(), MAYFLY_WASM_COMPILER);
  return run_tool(options, wasm);
}

std::string repeated(const std::string& text, std::size_t count) {
  std::string all;
  while (count-- > 0) all += text;
  return all;
}

}  // namespace mayfly::test

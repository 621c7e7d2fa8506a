#pragma once

#include <string>
#include <vector>

namespace mayfly::test {

struct Outcome {
  int wait_status;
  std::string output, errors, progress;  // descriptors 1, 2 and 3
};

/// The first word is the program's path.
Outcome run_tool(const std::vector<std::string>& command, const std::string& input = "");
/// Makes Wasm's text format binary, whether it is valid or not.
std::string binary_of(const std::string& text);
Outcome run_compiler(const std::string& wasm, std::vector<std::string> options = {});
std::string repeated(const std::string& text, std::size_t count);

}  // namespace mayfly::test

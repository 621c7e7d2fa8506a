// wabt's interpreter runs a random module, and what it prints becomes a script of assertions for spec_runner.
#include <unistd.h>

#include <filesystem>
#include <fstream>

#include <catch2/catch.hpp>

#include "base/text.h"
#include "generator.h"
#include "tools.h"

namespace mayfly::test {
namespace {

/// From a line such as "run3() => i64:7" or "run4() => error: out of bounds memory access: at 65540".
std::string assertion_from(const std::string& line) {
  const std::string call = "(invoke \"" + line.substr(0, line.find('(')) + "\")";
  const std::string outcome = line.substr(line.find(':') + 1);
  if (!line.contains("error:")) return core::formatted("(assert_return {} (i64.const {}))\n", call, outcome);
  if (outcome.contains("uncaught exception")) return core::formatted("(assert_exception {})\n", call);
  const bool is_access = outcome.contains("bounds") || outcome.contains("invalid atomic");
  const std::string trap = is_access ? "out of bounds memory access" : outcome.substr(1);
  return core::formatted("(assert_trap {} \"{}\")\n", call, trap);
}

}  // namespace

TEST_CASE("generated modules give the results, the traps and the state after them that wabt's interpreter does") {
  constexpr int pairs = 24;
  // Not exceptions, which the interpreter of wabt 1.0.32 gets wrong in these modules.
  const std::string proposal = GENERATE("core", "threads", "multi-memory", "tail-call");
  const unsigned seed = Catch::rngSeed() + GENERATE(0, 1);
  CAPTURE(proposal, seed);
  const auto scratch = std::filesystem::temp_directory_path() / core::formatted("mayfly-differential-{}", getpid());
  create_directories(scratch / proposal);

  const std::string module = generate_module(seed * 4 + proposal.size(), proposal, pairs);
  std::ofstream(scratch / "module.wasm") << binary_of(module);
  const Outcome expected = run_tool({MAYFLY_WASM_INTERP, "--enable-all", "--run-all-exports", scratch / "module.wasm"});
  REQUIRE_THAT(expected.errors, Catch::Equals(""));
  std::string script = module + "\n";
  std::istringstream lines(expected.output);
  for (std::string line; std::getline(lines, line);) script += assertion_from(line);
  std::ofstream(scratch / proposal / "generated.wast") << script;

  // By way of env, to pass on the choice of backend.
  std::vector<std::string> command{"/usr/bin/env"};
  for (char** variable = environ; *variable; ++variable) command.emplace_back(*variable);
  command.insert(command.end(), {MAYFLY_SPEC_RUNNER, scratch / proposal / "generated.wast"});
  const Outcome actual = run_tool(command);
  INFO("the script is in " << scratch);
  REQUIRE_THAT(actual.output + actual.errors, Catch::Contains(core::formatted("{} passed, 0 failed", 2 * pairs)));
  remove_all(scratch);
}

}  // namespace mayfly::test

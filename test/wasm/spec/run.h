#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "script.h"

namespace mayfly::test::spec {

/// Refusals need only the compiler, so one run of them serves both backends.
struct Stages {
  bool refusals = true;
  bool execution = true;
};

struct Tally {
  std::size_t passed = 0;             // assertions
  std::size_t skipped = 0;            // assertions about malformed text, which Mayfly never reads
  std::vector<std::string> failures;  // of any command, each starting with its line
};

/// Runs `prelude` and then `script` in one tenant. It compiles their modules whatever the stages are.
Tally run(const Script& prelude, const Script& script, Stages stages);

}  // namespace mayfly::test::spec

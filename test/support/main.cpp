#define CATCH_CONFIG_RUNNER
#define CATCH_CONFIG_NO_POSIX_SIGNALS
#include <catch2/catch.hpp>

#include "support/cache.h"
#include "support/process.h"

namespace {

std::size_t failures = 0;

struct FailureCounter : Catch::TestEventListenerBase {
  using TestEventListenerBase::TestEventListenerBase;

  bool assertionEnded(const Catch::AssertionStats& stats) override {
    failures += stats.assertionResult.isOk() ? 0 : 1;
    return true;
  }
};

}  // namespace

CATCH_REGISTER_LISTENER(FailureCounter)  // NOLINT(bugprone-throwing-static-initialization)

std::size_t mayfly::test::failed_assertions() { return failures; }

int main(int argc, char** argv) {  // NOLINT(bugprone-exception-escape)
  mayfly::test::use_test_cache();
  return Catch::Session().run(argc, argv);
}

#define CATCH_CONFIG_RUNNER
#define CATCH_CONFIG_NO_POSIX_SIGNALS
#include <catch2/catch.hpp>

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

int main(int argc, char** argv) {                        // NOLINT(bugprone-exception-escape)
  const char* cache = std::getenv("MAYFLY_TEST_CACHE");  // for a user who cannot write to the build folder
  setenv("MAYFLY_CACHE", cache ? cache : MAYFLY_BUILD_DIR "/test/cache", 1);  // never the user's own
  return Catch::Session().run(argc, argv);
}

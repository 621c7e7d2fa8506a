#pragma once

#include <cstdlib>

namespace mayfly::test {

/// Keeps compiled Wasm out of the user's own cache.
inline void use_test_cache() {
  const char* cache = std::getenv("MAYFLY_TEST_CACHE");  // for a user who cannot write to the build folder
  setenv("MAYFLY_CACHE", cache ? cache : MAYFLY_BUILD_DIR "/test/cache", 1);
}

}  // namespace mayfly::test

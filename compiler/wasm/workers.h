#pragma once

#include <functional>

namespace mayfly::translator {

/// How many cores the process may use. Ask before it is confined.
unsigned usable_cores();

/// Runs `work` on this many threads at once, each with a stack that is deep enough for any module within the limits.
void run_on_threads(unsigned count, const std::function<void()>& work);

}  // namespace mayfly::translator

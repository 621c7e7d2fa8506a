#pragma once

#include <functional>

namespace mayfly::core {

/// Starts a thread that lasts as long as the process, and takes none of its signals.
void start_background_thread(const char* name, std::function<void()> body);

}  // namespace mayfly::core

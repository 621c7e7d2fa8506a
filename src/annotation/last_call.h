#pragma once

#include <string>

#include <mayfly/error.hpp>

namespace mayfly::core {

/// How a thread's last annotated call ended.
struct LastCall {
  Status status = Status::ok;
  std::string message;
  std::string output;
};

/// It outlasts the thread's thread_local objects, whose destructors may yet make calls, as may atexit handlers.
LastCall& last_call() noexcept;

}  // namespace mayfly::core

// For tests that change or examine the process that they run in.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <iostream>
#include <thread>

#include <catch2/catch.hpp>

namespace mayfly::test {

/// So far, in this program.
std::size_t failed_assertions();

/// Runs assertions in a forked child. They report as usual, and a failure there fails the test here.
inline void in_child(const std::function<void()>& body) {
  std::cout.flush();
  const pid_t child = fork();
  if (child == 0) {
    const std::size_t before = failed_assertions();
    CHECK_NOTHROW(body());
    std::cout.flush();
    _exit(failed_assertions() == before ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
}

/// Whether the condition comes to hold, given far more time than it needs.
inline bool eventually(const std::function<bool()>& condition) {
  for (int i = 0; i < 3000 && !condition(); ++i) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  return condition();
}

inline std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {});
}

}  // namespace mayfly::test

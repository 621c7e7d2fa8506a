#pragma once

#include <poll.h>

#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <span>

#include <mayfly/error.hpp>

#include "base/descriptor.h"

namespace mayfly::core {

/// How one thread tells a call on another to end. Whatever blocks on a guest's behalf blocks in `poll`.
class Interrupt {
 public:
  /// From any thread. The first reason stands.
  void request(Status reason);

  /// Throws a Failure with the reason, if there is one.
  void check() const;

  /// As ppoll(2), which it resumes after a signal, but throws like `check` as soon as there is a reason.
  int poll(std::span<pollfd> descriptors, std::optional<std::chrono::nanoseconds> timeout);

 private:
  int wake_descriptor();

  std::atomic<Status> reason_ = Status::ok;
  std::mutex mutex_;
  Descriptor wake_;  // made on first use, since most calls never block
};

}  // namespace mayfly::core

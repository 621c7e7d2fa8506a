#include "base/interrupt.h"

#include <sys/eventfd.h>

#include <algorithm>
#include <vector>

#include "base/failure.h"

namespace mayfly::core {

void Interrupt::request(Status reason) {
  Status none = Status::ok;
  reason_.compare_exchange_strong(none, reason);
  const std::scoped_lock lock(mutex_);
  if (wake_) eventfd_write(wake_.get(), 1);
}

void Interrupt::check() const {
  const Status reason = reason_;
  if (reason != Status::ok) fail(reason, "the call was {}", reason == Status::timeout ? "out of time" : "cancelled");
}

int Interrupt::wake_descriptor() {
  const std::scoped_lock lock(mutex_);
  if (!wake_) wake_ = Descriptor(core::check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd"));
  return wake_.get();
}

int Interrupt::poll(std::span<pollfd> descriptors, std::optional<std::chrono::nanoseconds> timeout) {
  using namespace std::chrono;
  std::vector<pollfd> watched(descriptors.begin(), descriptors.end());
  watched.push_back({.fd = wake_descriptor(), .events = POLLIN});
  const auto start = steady_clock::now();
  for (;;) {
    check();
    const nanoseconds left = std::max(timeout.value_or(0ns) - (steady_clock::now() - start), 0ns);
    const timespec limit{duration_cast<seconds>(left).count(), (left % 1s).count()};
    const int ready = ppoll(watched.data(), watched.size(), timeout ? &limit : nullptr, nullptr);
    if (ready < 0 && errno == EINTR) continue;
    core::check(ready, "poll");
    check();
    std::copy_n(watched.begin(), descriptors.size(), descriptors.begin());
    return ready;
  }
}

}  // namespace mayfly::core

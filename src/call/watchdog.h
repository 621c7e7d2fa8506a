// Time limits that cost a call no syscall.
//
// A call only puts itself on a list. One thread looks at that list now and then, as often as the shortest recent limit
// needs, and is woken only by a call that it would otherwise see too late. It reads a call's CPU clock when it first
// sees the call and charges from there, so a call is never stopped early, and at worst a sixteenth late.
#pragma once

#include <pthread.h>

#include <optional>
#include <stop_token>

#include "base/interrupt.h"
#include "call/deadline.h"
#include "vm/machine.h"

namespace mayfly::core {

class Watchdog;

/// While it lives, stops the call that this thread runs on `machine` when its deadline says so.
class Watch {
 public:
  Watch(const Deadline& deadline, Machine& machine, Interrupt& interrupt);
  Watch(const Watch&) = delete;
  Watch& operator=(const Watch&) = delete;
  ~Watch();

 private:
  friend Watchdog;

  struct Cancel {
    void operator()() const { watch.end(Status::cancelled); }
    Watch& watch;
  };

  void end(Status reason);
  Duration cpu_clock() const;
  /// Ends the call if it is due, and otherwise says when it next could be.
  Clock::time_point inspect(Clock::time_point now);

  const Deadline& deadline_;
  Machine& machine_;
  Interrupt& interrupt_;
  pthread_t thread_ = pthread_self();
  std::stop_callback<Cancel> cancel_;

  // The watchdog's, under the process mutex.
  Watch* next_ = nullptr;
  Watch** link_ = nullptr;
  std::optional<Duration> cpu_when_last_seen_;
  Duration cpu_used_{};
};

}  // namespace mayfly::core

#include "call/watchdog.h"

#include <pthread.h>

#include <algorithm>
#include <condition_variable>

#include "base/fork.h"
#include "base/thread.h"

namespace mayfly::core {
namespace {

using namespace std::chrono_literals;

constexpr Duration shortest_period = 1ms;
constexpr Duration longest_period = 250ms;
constexpr Duration memory_span = 1s;  // how long a short limit keeps the period short, and any call keeps it going

}  // namespace

/// All of it is under the process mutex.
class Watchdog {
 public:
  /// This process's. One that a child inherited has no thread, and is left alone.
  static Watchdog& here() {
    static Watchdog* current = nullptr;
    if (!current || !current->birthplace_.is_here()) current = new Watchdog(current);
    return *current;
  }

  void add(Watch& watch) {
    watch.next_ = std::exchange(first_, &watch);
    watch.link_ = &first_;
    if (watch.next_) watch.next_->link_ = &watch.next_;

    const Duration period =
        std::clamp(std::min(watch.deadline_.timeout, watch.deadline_.cpu_time / 16), shortest_period, longest_period);
    period_wanted_ = std::min(period_wanted_, period);
    if (period < period_) {
      period_ = period;
      look_sooner_.notify_one();
    }
  }

  static void remove(Watch& watch) {
    *watch.link_ = watch.next_;
    if (watch.next_) watch.next_->link_ = watch.link_;
  }

 private:
  explicit Watchdog(const Watchdog* inherited) : inherited_(inherited) {
    start_background_thread("mayfly-watchdog", [this] { watch_calls(); });
  }

  [[noreturn]] void watch_calls() {
    std::unique_lock lock(process_mutex());
    for (Clock::time_point renewal;;) {
      const Clock::time_point now = Clock::now();
      if (now >= renewal) {
        period_ = std::exchange(period_wanted_, forever);
        renewal = now + memory_span;
      }
      Clock::time_point next = after(now, period_);
      for (Watch* watch = first_; watch; watch = watch->next_) next = std::min(next, watch->inspect(now));
      look_sooner_.wait_until(lock, next);
    }
  }

  [[maybe_unused]] const Watchdog* inherited_;  // so that a leak checker finds it
  Birthplace birthplace_;
  Watch* first_ = nullptr;
  Duration period_ = forever;
  Duration period_wanted_ = forever;  // by the calls since the period was last renewed
  std::condition_variable look_sooner_;
};

Watch::Watch(const Deadline& deadline, Machine& machine, Interrupt& interrupt)
    : deadline_(deadline), machine_(machine), interrupt_(interrupt), cancel_(deadline.stop, Cancel{*this}) {
  const std::scoped_lock lock(process_mutex());
  Watchdog::here().add(*this);
}

Watch::~Watch() {
  const std::scoped_lock lock(process_mutex());
  Watchdog::remove(*this);
}

void Watch::end(Status reason) {
  interrupt_.request(reason);
  machine_.stop();
}

Duration Watch::cpu_clock() const {
  timespec used{};
  if (clockid_t clock{}; pthread_getcpuclockid(thread_, &clock) == 0) clock_gettime(clock, &used);
  return std::chrono::seconds(used.tv_sec) + Duration(used.tv_nsec) + machine_.remote_cpu_time();
}

Clock::time_point Watch::inspect(Clock::time_point now) {
  const Duration cpu = cpu_clock();
  // The clock falls back when a machine replaces its process, and what the old one used is no credit.
  cpu_used_ += std::max(cpu - std::exchange(cpu_when_last_seen_, cpu).value_or(cpu), Duration());
  const Duration cpu_left = deadline_.cpu_time - cpu_used_;
  if (now < deadline_.end && cpu_left > Duration())
    return std::min(deadline_.end, after(now, std::max(cpu_left, shortest_period)));
  end(Status::timeout);
  return now + longest_period;
}

}  // namespace mayfly::core

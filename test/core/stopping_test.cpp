#include <csignal>
#include <random>
#include <thread>

#include "support/guests.h"

using namespace mayfly;
using namespace mayfly::test;
using namespace std::chrono_literals;

namespace {

std::vector<void (*)(int)> handlers() {
  std::vector<void (*)(int)> all;
  for (int signal = 1; signal <= SIGRTMAX; ++signal)
    if (struct sigaction action{}; sigaction(signal, nullptr, &action) == 0) all.push_back(action.sa_handler);
  return all;
}

const auto handlers_at_start = handlers();  // NOLINT(bugprone-throwing-static-initialization)

}  // namespace

TEST_CASE("an endless loop ends at its CPU limit or its deadline, and says which and where") {
  const Snapshot guest = start("faults");
  error_of(guest.call({.cpu_time = 20ms}, "spin"), Status::timeout, "used up its 20 ms of CPU time, in spin (");
  error_of(guest.call({.timeout = 20ms}, "spin"), Status::timeout, "deadline of 20 ms");
  error_of(guest.call({.cpu_time = 20ms}, "spin_in_syscalls"), Status::timeout);
  CHECK(value_of(guest.call<int>("answer")) == 42);
}

TEST_CASE("time asleep is not CPU time, but does count towards a deadline") {
  const Snapshot guest = start("faults");
  value_of(guest.warm(1));
  value_of(guest.call("nap", 0));
  value_of(guest.call({.cpu_time = 150ms}, "nap", 300'000));
  error_of(guest.call({.timeout = 10ms}, "nap", 1'000'000'000), Status::timeout, "deadline");
}

TEST_CASE("a stop in the middle of a bulk write leaves nothing behind") {
  const Snapshot guest = start("faults");
  error_of(guest.call({.timeout = 30ms}, "fill_forever", 16 << 20), Status::timeout);
  CHECK(value_of(guest.call<std::uint64_t>("use_memory", 16 << 20, 4096)) == 4096);
}

TEST_CASE("a call that is cancelled beforehand does not enter the guest") {
  const Snapshot guest = start("faults");
  std::stop_source source;
  source.request_stop();
  CHECK(0 == rise_of(&Counters::exits,
                     [&] { error_of(guest.call({.stop = source.get_token()}, "spin"), Status::cancelled); }));
}

TEST_CASE("a thousand cancels, early, on time and late, touch only their own calls") {
  const Snapshot guest = start("faults");
  std::minstd_rand random(1);  // NOLINT(bugprone-random-generator-seed): tests are seeded
  for (int round = 0; round < 1000; ++round) {
    std::stop_source source;
    const auto when = std::chrono::steady_clock::now() + std::chrono::microseconds(random() % 200);
    const std::jthread canceller([&] {
      while (std::chrono::steady_clock::now() < when) continue;
      source.request_stop();
    });
    const CallOptions options{.stop = source.get_token()};
    if (round % 3 == 0) {
      REQUIRE(guest.call(options, "spin").error().status == Status::cancelled);
    } else if (round % 3 == 1) {
      const auto result = guest.call<int>(options, "answer");
      REQUIRE((result ? *result == 42 : result.error().status == Status::cancelled));
    } else {
      const Status status = guest.call(options, "poke", 0).error().status;
      REQUIRE((status == Status::fault || status == Status::cancelled));
    }
    REQUIRE(value_of(guest.call<int>("answer")) == 42);
  }
}

TEST_CASE("a thread that blocks every signal still has its guests stopped") {
  const Snapshot guest = start("faults");
  Result<> result;
  std::jthread([&] {
    (void)guest.call<int>("answer");
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, nullptr);
    result = guest.call({.cpu_time = 10ms}, "spin");
  }).join();
  error_of(result, Status::timeout);
}

TEST_CASE("the host's own signals reach their handlers, and do not disturb a call") {
  static std::atomic<int> handled;
  const Snapshot guest = start("faults");
  const auto before = std::signal(SIGUSR1, [](int) { ++handled; });
  Result<> result;
  std::atomic<bool> done = false;
  std::jthread caller([&] {
    result = guest.call({.cpu_time = 50ms}, "spin");
    done = true;
  });
  for (; !done; std::this_thread::sleep_for(1ms)) pthread_kill(caller.native_handle(), SIGUSR1);
  caller.join();
  (void)std::signal(SIGUSR1, before);
  CHECK(handled > 0);
  error_of(result, Status::timeout);
}

TEST_CASE("no signal's handler is changed") {
  error_of(start("faults").call({.cpu_time = 1ms}, "spin"), Status::timeout);
  CHECK(handlers() == handlers_at_start);
}

#include <atomic>
#include <thread>

#include "layout.h"
#include "support/guests.h"
#include "support/process.h"

using namespace mayfly;
using namespace mayfly::test;
using namespace std::chrono_literals;

namespace {

/// Runs in a child, which starts with an empty pool and may change the budget.
void with_budget(auto change, const std::function<void()>& body) {
  in_child([&] {
    (void)start("values");  // drops the shells that the child inherited
    Budget wanted = budget();
    change(wanted);
    set_budget(wanted);
    body();
  });
}

int wrong_sums(int threads, int calls, const auto& guest) {
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> callers;
  callers.reserve(threads);
  for (int thread = 0; thread < threads; ++thread)
    callers.emplace_back([&, thread] {
      for (int i = 0; i < calls; ++i) wrong += guest.template call<int>("add", thread, i) != thread + i;
    });
  callers.clear();
  return wrong;
}

}  // namespace

TEST_CASE("many threads share a snapshot, and take turns at an instance") {
  const Snapshot guest = start("values");
  CHECK(wrong_sums(8, 200, guest) == 0);
  CHECK(wrong_sums(4, 100, value_of(guest.instantiate())) == 0);
}

TEST_CASE("a warmed pool creates no shell for its calls") {
  const Snapshot guest = start("values");
  value_of(guest.warm(4));
  CHECK(0 == rise_of(&Counters::shells_created, [&] { CHECK(wrong_sums(4, 50, guest) == 0); }));
}

TEST_CASE("a shell passes from one snapshot to another with nothing left behind") {
  with_budget([](Budget& budget) { budget.shells = 1; },
              [] {
                const Snapshot first = start("memory");
                const Snapshot second = start("faults");
                const auto created = rise_of(&Counters::shells_created, [&] {
                  const auto place = value_of(first.call<std::uint64_t>("fill", 1 << 20, 0xee));
                  CHECK(value_of(second.call<char>("peek", place)) == 0);
                  CHECK(value_of(first.call<std::uint64_t>("sum", place, 1 << 20)) == 0);
                  CHECK(value_of(first.call<std::uint64_t>("sum", MAYFLY_ARENA + (1 << 20), 1 << 20)) != 0);
                  CHECK(value_of(second.call<std::uint64_t>("use_memory", 4 << 20, 1)) == 4 << 20);
                });
                CHECK(created == 0);
              });
}

TEST_CASE("with fewer shells than threads, every call gets its turn") {
  with_budget([](Budget& budget) { budget.shells = 2, budget.wait = 60s; },
              [] {
                CHECK(wrong_sums(8, 100, start("values")) == 0);
                CHECK(usage().shells <= 2);
              });
}

TEST_CASE("when the budget stays full a call is busy, and says why") {
  with_budget([](Budget& budget) { budget.shells = 1, budget.wait = 50ms; },
              [] {
                const Snapshot guest = start("values");
                const Instance holder = value_of(guest.instantiate());
                value_of(holder.call("nothing"));
                error_of(guest.call("nothing"), Status::busy, "1 shells");
                error_of(guest.call({.timeout = 1ms}, "nothing"), Status::timeout, "waited its turn");
                value_of(holder.reset());
                value_of(guest.call("nothing"));
              });
}

TEST_CASE("a guest that outgrows the budget first evicts what is idle, and then is busy") {
  with_budget([](Budget& budget) { budget.memory_bytes = usage().memory_bytes + (48 << 20), budget.wait = 10ms; },
              [] {
                const Snapshot first = start("faults");
                const Snapshot second = start("faults");
                value_of(first.call<std::uint64_t>("use_memory", 24 << 20, 4096));
                value_of(second.call<std::uint64_t>("use_memory", 24 << 20, 4096));
                error_of(second.call<std::uint64_t>("use_memory", 64 << 20, 4096), Status::busy, "of memory");
                CHECK(value_of(first.call<int>("answer")) == 42);
              });
}

TEST_CASE("idle shells give their memory back") {
  with_budget([](Budget& budget) { budget.idle_time = 0s; },
              [] {
                const Snapshot guest = start("faults");
                value_of(guest.warm(3));
                value_of(guest.call<std::uint64_t>("use_memory", 32 << 20, 4096));
                value_of(guest.warm(1));
                CHECK(eventually([] { return usage().shells == 1 && usage().memory_bytes < 16 << 20; }));
                CHECK(value_of(guest.call<std::uint64_t>("use_memory", 1 << 20, 4096)) == 256);
              });
}

TEST_CASE("a guest that waits for memory still keeps its deadline") {
  with_budget([](Budget& budget) { budget.memory_bytes = usage().memory_bytes + (24 << 20), budget.wait = forever; },
              [] {
                error_of(start("faults").call<std::uint64_t>({.timeout = 300ms}, "use_memory", 64 << 20, 1 << 20),
                         Status::timeout, "deadline");
              });
}

TEST_CASE("memory that a shell could fill without a fault stays on the budget after a reset") {
  with_budget([](Budget&) {},
              [] {
                const Snapshot guest = start("faults");
                const std::size_t before = usage().memory_bytes;
                value_of(guest.call<std::uint64_t>("use_memory", 64 << 20, 2 << 20));
                CHECK(usage().memory_bytes >= before + (40 << 20));
              });
}

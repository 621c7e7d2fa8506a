// Calls through the C++ API.
#include <cstring>
#include <thread>
#include <vector>

#include "guests/compute.h"
#include "support/compare.h"
#include "support/memory_in_use.h"

using namespace mayfly;
using namespace mayfly::benchmarks;

namespace {

Work writing_pages(const Snapshot& guest, std::int64_t pages) {
  return [=] { must(guest.call("write_pages", pages)); };
}

void fresh_call_writing_pages(benchmark::State& state) {
  compare(state, writing_pages(start("workload"), state.range()), yardstick());
}
BENCHMARK(fresh_call_writing_pages)->Arg(0)->Arg(8)->Arg(64);

void fresh_call_with_malloc_and_snprintf(benchmark::State& state) {
  compare(state, [guest = start("workload")] { must(guest.call<int>("format", 7)); }, yardstick());
}
BENCHMARK(fresh_call_with_malloc_and_snprintf);

void call_that_keeps_state(benchmark::State& state) {
  compare(state, [guest = must(start("workload").instantiate())] { must(guest.call("empty")); }, yardstick());
}
BENCHMARK(call_that_keeps_state);

void call_that_crashes(benchmark::State& state) {
  compare(state, [guest = start("workload")] { benchmark::DoNotOptimize(guest.call("crash")); }, yardstick());
}
BENCHMARK(call_that_crashes);

void large_image_over_small(benchmark::State& state) {
  compare(state, writing_pages(start("workload_16_mib"), 8), writing_pages(start("workload"), 8));
}
BENCHMARK(large_image_over_small);

void snapshots_off_over_on(benchmark::State& state) {
  compare(state, writing_pages(start("workload", {.snapshots = false}), 8), writing_pages(start("workload"), 8));
}
BENCHMARK(snapshots_off_over_on);

void load_start_and_first_call(benchmark::State& state) {
  compare(state, [] { must(start("workload").call("empty")); }, fork_and_wait);
}
BENCHMARK(load_start_and_first_call);

void filling_the_heap_over_native(benchmark::State& state) {
  const auto size = static_cast<std::size_t>(state.range()) << 20;
  std::vector<char> block(size);
  compare(
      state, [&, guest = start("workload")] { must(guest.call<int>("fill_heap", size)); },
      [&] { benchmark::DoNotOptimize(std::memset(block.data(), 1, size)); });
}
BENCHMARK(filling_the_heap_over_native)->Arg(1)->Arg(64);

void first_filling_of_the_heap_over_native(benchmark::State& state) {
  constexpr std::size_t size = 64 << 20;
  compare(
      state, [&] { must(start("workload").call<int>("fill_heap", size)); },
      [&] { benchmark::DoNotOptimize(std::vector<char>(size, 1).data()); });
}
BENCHMARK(first_filling_of_the_heap_over_native);

/// Each turn makes a call that writes 256 MiB, 40 small calls that are not timed, and then small calls that are.
void small_calls_soon_after_a_large_one(benchmark::State& state) {
  const Snapshot guest = start("workload");
  const Work small_call = writing_pages(guest, 8);
  compare(state, small_call, yardstick(), [&] {
    must(guest.call<int>("fill_heap", 256 << 20));
    for (int i = 0; i < 40; ++i) small_call();
  });
}
BENCHMARK(small_calls_soon_after_a_large_one)->Iterations(9);

void computing_over_native(benchmark::State& state) {
  static constexpr int steps = 20'000'000;
  compare(
      state, [guest = start("workload")] { must(guest.call<std::uint64_t>("compute", steps)); },
      [] { benchmark::DoNotOptimize(compute(steps)); });
}
BENCHMARK(computing_over_native)->Iterations(31);

void memory_of_an_idle_shell(benchmark::State& state) {
  constexpr int shells = 200;
  const Snapshot guest = start("workload");
  while (state.KeepRunning()) {
    const MemoryInUse before;
    std::vector<Instance> instances;  // each takes a shell, which is idle in the pool once they are gone
    for (int i = 0; i < shells; ++i) must(instances.emplace_back(must(guest.instantiate())).call<int>("format", i));
    instances.clear();
    before.report_growth(state, shells);
  }
}
BENCHMARK(memory_of_an_idle_shell)->Iterations(1);

void two_threads_over_one(benchmark::State& state) {
  auto calls = [work = writing_pages(start("workload"), 8)](int threads) {
    std::vector<std::jthread> callers;
    while (std::cmp_less(callers.size(), threads))
      callers.emplace_back([&] {
        for (int i = 0; i < 2000 / threads; ++i) work();
      });
  };
  compare(state, [&] { calls(1); }, [&] { calls(2); });  // the ratio of times, so of calls a second on 2 over 1
}
BENCHMARK(two_threads_over_one)->Iterations(15);

}  // namespace

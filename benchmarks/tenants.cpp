// Calls into Wasm tenants, and how many of them fit.
#include <vector>

#include <mayfly/wasm.hpp>

#include "support/compare.h"
#include "support/memory_in_use.h"
#include "wasm/group.h"

using namespace mayfly;
using namespace mayfly::benchmarks;

namespace {

wasm::Snapshot start_tenant() {
  return must(must(wasm::Module::load_compiled(MAYFLY_BUILD_DIR "/guests/tenant.compiled")).start());
}

void fresh_call_writing_pages(benchmark::State& state) {
  compare(state, [&, tenant = start_tenant()] { must(tenant.call("write_pages", state.range())); }, yardstick());
}
BENCHMARK(fresh_call_writing_pages)->Arg(1)->Arg(8)->Arg(64);

void fresh_call_that_grows_memory(benchmark::State& state) {
  compare(state, [tenant = start_tenant()] { must(tenant.call("grow_and_write")); }, yardstick());
}
BENCHMARK(fresh_call_that_grows_memory);

void call_that_keeps_state(benchmark::State& state) {
  compare(state, [tenant = must(start_tenant().instantiate())] { must(tenant.call<int>("add", 1)); }, yardstick());
}
BENCHMARK(call_that_keeps_state);

void create_call_and_destroy(benchmark::State& state) {
  compare(state, [snapshot = start_tenant()] { must(must(snapshot.instantiate()).call<int>("add", 1)); }, yardstick());
}
BENCHMARK(create_call_and_destroy);

/// Each tenant is given a number of its own, and is asked for it once all are alive.
void live_tenants(benchmark::State& state) {
  const auto count = static_cast<int>(state.range());
  const wasm::Snapshot snapshot = start_tenant();
  std::vector<wasm::Tenant> tenants;
  while (state.KeepRunning()) {
    const MemoryInUse before;
    for (int i = 0; i < count; ++i) must(tenants.emplace_back(must(snapshot.instantiate())).call<int>("add", i));
    for (int i = 0; i < count; ++i)
      if (must(tenants[i].call<int>("add", 0)) != i) throw std::runtime_error("a tenant lost its state");
    before.report_growth(state, count);
    state.counters["guests"] = static_cast<double>(usage().shells);
  }
}
BENCHMARK(live_tenants)->Arg(10'000)->Arg(250'000)->Iterations(1)->Unit(benchmark::kSecond);

void slots_of_400_mib(benchmark::State& state) {
  while (state.KeepRunning()) {
    const auto with_keys = static_cast<double>(core::wasm::slots_for(400 << 20, 15).slots);
    const auto without = static_cast<double>(core::wasm::slots_for(400 << 20, 0).slots);
    state.counters.insert({{"with_keys", with_keys}, {"without", without}, {"ratio", with_keys / without}});
  }
}
BENCHMARK(slots_of_400_mib)->Iterations(1);

}  // namespace

#include <latch>
#include <thread>

#include "base/file.h"
#include "support/process.h"
#include "vm/backend.h"
#include "wasm/snapshot.h"
#include "wasm/tenants/support.h"

using namespace mayfly;
using namespace mayfly::test;
using namespace std::chrono_literals;

namespace {

std::vector<wasm::Tenant> marked_tenants(const wasm::Snapshot& snapshot, int count) {
  std::vector<wasm::Tenant> tenants;
  for (int mark = 0; mark < count; ++mark)
    value_of(tenants.emplace_back(value_of(snapshot.instantiate())).call("store", 100, mark));
  return tenants;
}

int lost_marks(const std::vector<wasm::Tenant>& tenants) {
  int lost = 0;
  for (int mark = 0; const wasm::Tenant& tenant : tenants) lost += tenant.call<int>("load", 100) != mark++;
  return lost;
}

wasm::Value i32(std::uint32_t number) { return {wasm::Type::i32, {number}}; }

}  // namespace

TEST_CASE("tenants of one group share a guest, whatever their modules; others do not") {
  std::vector<wasm::Snapshot> snapshots{start_counter({.trust_group = "shared"})};
  CHECK(0 == rise_of(&Counters::shells_created, [&] {
          snapshots.push_back(value_of(module_named("library").start({.trust_group = "shared"})));
          CHECK(value_of(snapshots[1].call<int>("twice", 4)) == 8);
          CHECK(lost_marks(marked_tenants(snapshots[0], 100)) == 0);
        }));
  CHECK(3 == rise_of(&Counters::shells_created, [&] {
          for (const char* group : {"other", "", ""}) snapshots.push_back(start_counter({.trust_group = group}));
        }));
}

TEST_CASE("a trap, an overflow or a timeout leaves the neighbours their state") {
  const wasm::Snapshot snapshot = start_counter();
  const std::vector<wasm::Tenant> neighbours = marked_tenants(snapshot, 20);
  const wasm::Tenant culprit = value_of(snapshot.instantiate());
  error_of(culprit.call<int>("divide", 0), Status::fault);
  error_of(culprit.call<int>("recurse", -1), Status::fault);
  error_of(culprit.call("store", -1, 0), Status::fault);
  error_of(culprit.call({.timeout = 10ms}, "spin"), Status::timeout);
  CHECK(lost_marks(neighbours) == 0);
}

// With keys, most of these addresses are mapped pages of neighbours. Without, they are in the guard region.
TEST_CASE("no index and offset reach a neighbour, through growth, reset and the reuse of slots") {
  constexpr std::uint64_t limit = 1 << 20;
  const unsigned keys = core::protection_keys();
  const core::wasm::SlotLayout layout = core::wasm::slots_for(limit, keys);
  if (getenv("MAYFLY_TEST_EXPECTS_KEYS") && value_of(backend()).backend == Backend::kvm) REQUIRE(layout.stripes > 10);
  const wasm::Snapshot snapshot = start_counter({.limits = {.memory_bytes = limit}});  // its idle tenant is in slot 1

  for (int round = 0; round < 2; ++round) {
    const std::vector<wasm::Tenant> neighbours = marked_tenants(snapshot, 20);
    for (const wasm::Tenant& neighbour : neighbours) value_of(neighbour.call<int>("grow_and_swap", 1));
    int stopped_by_key = 0;
    auto probe = [&](const char* function, std::uint64_t index) {
      const Error error = error_of(snapshot.call<int>(function, index), Status::fault, "out of bounds memory access");
      stopped_by_key += error.message.contains("protection key");
    };
    const std::uint64_t step = keys > 0 ? layout.slot_bytes : 512 << 20;
    for (std::uint64_t slot = step; slot < (6ULL << 30) - step; slot += step)
      for (const std::uint64_t address : {slot + 100, slot + 2 * 65536})
        address <= UINT32_MAX ? probe("load", address) : probe("far_load", address - 0x7ffffff0);
    probe("far_load", UINT32_MAX);
    CHECK(stopped_by_key >= (keys > 0 ? 24 : 0));
    CHECK(lost_marks(neighbours) == 0);
  }
}

TEST_CASE("a module lasts as long as its tenants") {
  const wasm::Tenant tenant = value_of(start_counter().instantiate());
  (void)module_named("library");
  CHECK(value_of(tenant.call<int>("count")) == counted(1));
}

TEST_CASE("a tenant whose guest is busy moves to another, with its state") {
  std::latch entered(1);
  std::latch released(1);
  auto ask = [&](const Caller&, int) { return entered.count_down(), released.wait(), 0; };
  const wasm::Snapshot snapshot = start_counter({.host_functions = {{"host.ask", ask}}});
  const std::vector<wasm::Tenant> tenants = marked_tenants(snapshot, 3);
  CHECK(value_of(tenants[1].call<int>("grow_and_swap", 5)) == 0);

  const std::jthread blocked([&] { (void)tenants[0].call<int>("ask", 0); });
  entered.wait();
  CHECK(value_of(tenants[1].call<int>("load", 2 * 65536)) == 5);
  CHECK(value_of(snapshot.call<int>("count")) == counted(1));
  released.count_down();
  CHECK(lost_marks(tenants) == 0);
}

TEST_CASE("a host function may call a neighbour, but not its own tenant") {
  auto ask = [](const Caller& caller, int) {
    return std::any_cast<wasm::Tenant>(caller.context).call<int>("load", 100).value_or(-7);
  };
  const std::vector<wasm::Tenant> tenants = marked_tenants(start_counter({.host_functions = {{"host.ask", ask}}}), 3);
  CHECK(value_of(tenants[0].call<int>({.context = tenants[2]}, "ask", 0)) == counted(1) + 2 + counted(2));
  CHECK(value_of(tenants[1].call<int>({.context = tenants[1]}, "ask", 0)) == counted(1) - 7 + counted(2));
}

TEST_CASE("many threads call, reset and drop tenants of one group") {
  const wasm::Snapshot snapshot = start_counter();
  std::atomic<int> wrong = 0;
  std::vector<std::jthread> threads(4);
  for (std::jthread& thread : threads)
    thread = std::jthread([&] {
      for (int round = 0; round < 20; ++round) {
        const wasm::Tenant tenant = snapshot.instantiate().value();
        for (int n = 1; n <= 5; ++n)
          wrong += tenant.call<int>("count") != counted(n) || snapshot.call<int>("count") != counted(1);
      }
    });
  threads.clear();
  CHECK(wrong == 0);
}

TEST_CASE("with no room for another guest, calls take turns at the one that there is") {
  in_child([] {
    std::latch entered(1);
    auto ask = [&](const Caller&, int) { return entered.count_down(), std::this_thread::sleep_for(100ms), 0; };
    const wasm::Snapshot snapshot = start_counter({.host_functions = {{"host.ask", ask}}});
    const std::vector<wasm::Tenant> tenants = marked_tenants(snapshot, 2);
    Budget wanted = budget();
    wanted.shells = 1, wanted.wait = 10s;
    set_budget(wanted);

    const std::jthread slow([&] { (void)tenants[0].call<int>("ask", 0); });
    entered.wait();
    Result<int> fresh;
    std::jthread other([&] { fresh = snapshot.call<int>("count"); });
    CHECK(value_of(tenants[1].call<int>("load", 100)) == 1);
    other.join();
    CHECK(value_of(fresh) == counted(1));
  });
}

TEST_CASE("a tenant that outgrows the budget gets the memory of an idle neighbour") {
  in_child([] {
    const std::array snapshots{start_counter({.trust_group = "thrift"}), start_counter({.trust_group = "thrift"})};
    Budget wanted = budget();
    wanted.memory_bytes = usage().memory_bytes + (24 << 20);
    set_budget(wanted);
    for (const wasm::Snapshot& snapshot : snapshots) value_of(snapshot.call("touch", 16 << 20, 4096));
  });
}

TEST_CASE("when a guest is lost, each tenant that had state there says so once") {
  const wasm::Snapshot snapshot = start_counter();
  const std::vector<wasm::Tenant> tenants = marked_tenants(snapshot, 3);
  in_child([&] {
    CHECK(value_of(snapshot.call<int>("count")) == counted(1));
    for (const wasm::Tenant& tenant : tenants) {
      error_of(tenant.call<int>("load", 100), Status::state_lost, "lost with its guest");
      CHECK(value_of(tenant.call<int>("load", 100)) == 0);
    }
  });
  CHECK(lost_marks(tenants) == 0);
}

TEST_CASE("a suspended tenant is cloned into another guest, and both finish the call") {
  using core::wasm::Tenant;
  std::unique_ptr<Tenant> original;
  std::unique_ptr<Tenant> clone;
  auto fork = [&](const Caller&, int) { return clone = original->clone_suspended(), 10; };
  const wasm::Snapshot neighbourhood = start_counter({.trust_group = "clones"});
  const std::vector<wasm::Tenant> neighbours = marked_tenants(neighbourhood, 50);
  original =
      std::make_unique<Tenant>(core::wasm::Setting{.host_functions = {{"host.ask", fork}}, .trust_group = "clones"});
  const auto file = std::make_shared<const std::vector<std::byte>>(
      core::read_file(guest_path("counter.compiled"), "the module", SIZE_MAX));
  original->link(core::wasm::Module::parse(*file, file));
  original->call(0, "_initialize", {});

  CHECK(1 == rise_of(&Counters::shells_created, [&] {
          CHECK(original->call(0, "ask", std::array{i32(3)})[0] == i32(counted(1) + 10 + 3 + counted(2)));
        }));
  CHECK_THROWS_WITH(clone->call(0, "count", {}), Catch::Contains("middle of a call"));
  CHECK(original->call(0, "count", {})[0] == i32(counted(3)));
  CHECK(clone->resume(std::array{i32(20)})[0] == i32(counted(1) + 20 + 3 + counted(2)));
  CHECK(clone->call(0, "count", {})[0] == i32(counted(3)));
  CHECK_THROWS_WITH(original->clone_suspended(), Catch::Contains("only a host function"));
}

#include <rapidcheck.h>

#include "wasm/tenants/support.h"

using namespace mayfly;
using namespace mayfly::test;
using namespace std::chrono_literals;

TEST_CASE("a fresh call sees no global, table or segment of an earlier one") {
  const wasm::Snapshot snapshot = start_counter();
  for (int i = 0; i < 3; ++i) {
    CHECK(value_of(snapshot.call<int>("count")) == counted(1));
    CHECK(value_of(snapshot.call<int>("change_tables")) == 11);
  }
}

TEST_CASE("memory that a call gained is gone in the next, and zero when it is gained again") {
  const wasm::Snapshot snapshot = start_counter();
  for (int i = 0; i < 3; ++i) {
    CHECK(value_of(snapshot.call<int>("grow_and_swap", 77)) == 0);
    CHECK(value_of(snapshot.call<int>("grow_and_swap", 77)) == 0);
    error_of(snapshot.call<int>("load", 2 * 65536), Status::fault, "out of bounds memory access");
  }
}

TEST_CASE("whatever a call writes, even one that fails, the next sees the snapshot") {
  const wasm::Snapshot snapshot = start_counter({.limits = {.memory_bytes = GENERATE(std::size_t{1} << 30, 40 << 10)}});
  CHECK(rc::check([&] {
    const auto place = rc::gen::resize(100, rc::gen::inRange(0, 2 * 65536 - 4));
    const int at = *place;
    const int size = *place % 50'000;
    (void)snapshot.call("fill", at, 0xee, size);
    for (const int address : {at, std::min(at + size, 2 * 65536 - 4), *place})
      if (address >= 36) RC_ASSERT(snapshot.call<int>("load", address).value() == 0);
    RC_ASSERT(snapshot.call<int>("count").value() == counted(1));
  }));
}

TEST_CASE("a warm fresh call is one exit, with its reset inside the guest") {
  const wasm::Snapshot snapshot = start_counter();
  auto calls = [&] {
    for (int i = 0; i < 300; ++i) value_of(snapshot.call("fill", 0, 1, 8 * 4096));
  };
  calls();
  CHECK(rise_of(&Counters::exits, calls) == 300);
}

TEST_CASE("the pages that a tenant's reset copies shrink again after a large call") {
  const wasm::Snapshot snapshot = start_counter();
  auto small_call = [&] { CHECK(value_of(snapshot.call<int>("load", 8192)) == 0); };
  value_of(snapshot.call("touch", 160 << 20, 4096));
  for (int i = 0; i < 2; ++i) small_call();
  CHECK(rise_of(&Counters::pages_reset, small_call) < 32);
}

TEST_CASE("a slot that is used again holds nothing of its last tenant, or of that one's snapshot") {
  const wasm::Snapshot plain = start_counter({.trust_group = "slots"});
  for (int round = 0; round < 3; ++round) {
    const wasm::Tenant writer = value_of(plain.instantiate());
    value_of(writer.call("fill", 4096, 0xee, 100'000));
    const wasm::Tenant reader = value_of(value_of(writer.snapshot()).instantiate());
    CHECK(value_of(reader.call<std::uint32_t>("load", 70'000)) == 0xeeeeeeee);
    value_of(writer.reset());
    value_of(reader.reset());

    const std::array heirs{value_of(plain.instantiate()), value_of(plain.instantiate())};
    for (const wasm::Tenant& heir : heirs) CHECK(value_of(heir.call<int>("load", 70'000)) == 0);
  }
}

#include <sys/resource.h>

#include <set>

#include <rapidcheck.h>

#include "support/guests.h"

using namespace mayfly;
using namespace mayfly::test;
using namespace std::chrono_literals;

using Bytes = std::vector<std::uint8_t>;

TEST_CASE("no register survives a call, however it ends") {
  enum Ending { returning, crashing, spinning, single_stepping, stepping_into_the_doorbell };
  const Snapshot guest = start("registers");
  const Bytes clean = value_of(guest.call<Bytes>("look"));
  const Ending ending = GENERATE(returning, crashing, spinning, single_stepping, stepping_into_the_doorbell);
  CAPTURE(ending);

  const auto result = guest.call({.cpu_time = ending == spinning ? 20ms : 30s}, "dirty", int{ending});
  if (ending == returning) value_of(result);
  if (ending == crashing) error_of(result, Status::fault, "bad instruction");
  if (ending == spinning) error_of(result, Status::timeout);
  if (ending == single_stepping) error_of(result, Status::fault, "breakpoint");
  CHECK(value_of(guest.call<Bytes>("look")) == clean);
}

TEST_CASE("an instance keeps its floating-point mode and segment bases") {
  const Instance instance = value_of(start("registers").instantiate());
  const Bytes clean = value_of(instance.call<Bytes>("look"));
  value_of(instance.call("dirty", 0));
  const Bytes kept = value_of(instance.call<Bytes>("look"));
  CHECK(kept != clean);
  CHECK(value_of(value_of(instance.snapshot()).call<Bytes>("look")) == kept);
}

TEST_CASE("whatever a call does to its memory and mappings, the next sees the snapshot") {
  const Snapshot guest = start("memory");
  const auto clean = value_of(guest.call<std::uint64_t>("fingerprint"));
  CHECK(rc::check([&] {
    const auto script = *rc::gen::container<std::vector<std::uint16_t>>(12, rc::gen::inRange<std::uint16_t>(0, 1200));
    RC_ASSERT(guest.call("churn", std::as_bytes(std::span(script))).has_value());
    RC_ASSERT(guest.call<std::uint64_t>("fingerprint").value() == clean);
  }));
}

TEST_CASE("arguments, which the host wrote, do not survive a call") {
  const std::size_t size = GENERATE(100, 100'000);
  const Snapshot guest = start("memory");
  const auto place = value_of(guest.call<std::uint64_t>("place_of", Bytes(size, 0xee)));
  CHECK(value_of(guest.call<std::uint64_t>("sum", place, size)) == 0);

  const Instance instance = value_of(guest.instantiate());
  CHECK(value_of(instance.call<std::uint64_t>("place_of", Bytes(size, 0xee))) == place);
  CHECK(value_of(instance.call<std::uint64_t>("sum", place, size)) == 0);
}

TEST_CASE("access that is taken away is gone at once, and back after a reset") {
  const Snapshot guest = start("memory");
  value_of(guest.call("use_after", "read", true));
  error_of(guest.call("use_after", "read", false), Status::fault, "wrote to");
  error_of(guest.call("use_after", "none", true), Status::fault, "read from");
  error_of(guest.call("use_after", "munmap", true), Status::fault, "read from");
  value_of(guest.call("use_after", "nothing", false));
}

TEST_CASE("access that a call gained is gone after a reset") {
  const Snapshot guest = start("memory");
  for (int round = 0; round < 2; ++round) {
    value_of(guest.call("run_region", true));
    error_of(guest.call("run_region", false), Status::fault, "jumped to");
    value_of(guest.call("write_constant", true));
    error_of(guest.call("write_constant", false), Status::fault, "wrote to");
  }
}

TEST_CASE("clones draw different random numbers") {
  const Snapshot guest = start("memory");
  std::set<std::uint64_t> drawn;
  for (int i = 0; i < 20; ++i) drawn.insert(value_of(guest.call<std::uint64_t>("draw")));
  CHECK(drawn.size() == 20);
}

TEST_CASE("a warm call takes one exit and no page fault") {
  const Snapshot guest = start("memory");
  auto calls = [&] {
    for (int i = 0; i < 300; ++i) value_of(guest.call<std::uint64_t>("fill", 8 * 4096, 1));
  };
  auto kernel_faults = [] {
    rusage usage{};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
  };
  calls();
  const long before = kernel_faults();
  CHECK(rise_of(&Counters::exits, calls) == 300);
  CHECK(kernel_faults() - before < (is_sanitized ? 300 : 10));  // the test's own allocations may take a few
}

TEST_CASE("the pages that a reset copies shrink again after a large call, and still get reset") {
  constexpr std::size_t large = 160 << 20;
  const Snapshot guest = start("memory");
  auto small_call = [&] { value_of(guest.call<std::uint64_t>("draw")); };
  const auto place = value_of(guest.call<std::uint64_t>("fill", large, 0xee));
  small_call();
  CHECK(rise_of(&Counters::pages_reset, small_call) < 32);
  CHECK(usage().memory_bytes < 32 << 20);

  CHECK(value_of(guest.call<std::uint64_t>("fill", 8 << 20, 0xee)) == place);
  CHECK(value_of(guest.call<std::uint64_t>("sum", place, 8 << 20)) == 0);
}

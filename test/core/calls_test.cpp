#include <array>
#include <fstream>
#include <iterator>

#include <rapidcheck.h>

#include "support/guests.h"

using namespace mayfly;
using namespace mayfly::test;
using namespace std::chrono_literals;

namespace {

template <class Clock>
std::int64_t nanoseconds() {
  return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count();
}

}  // namespace

TEST_CASE("scalars of every type cross both ways") {
  const Snapshot guest = start(GENERATE("values", "values_pie"));
  CHECK(value_of(guest.call<int>("add", 2, -5)) == -3);
  CHECK(guest.call("nothing"));
  CHECK(value_of(guest.call<double>("mix", true, -2, 200, -300, 60000, 4000000000, -5000000000, 6U, 0.5F, 0.25)) ==
        -999940094.25);
  CHECK(value_of(guest.call<std::int8_t>("narrow", 0x1ff)) == -1);
  CHECK(value_of(guest.call<float>("root", 6.25)) == 2.5F);
}

TEST_CASE("malloc, snprintf and libm work, and strings cross both ways") {
  const Snapshot guest = start("values");
  CHECK(value_of(guest.call<std::string>("describe", "sine", 1.0)) == "sine: 0.841");
  CHECK(value_of(guest.call<std::string>("describe", std::string(), 0.0)) == ": 0.000");
  CHECK(value_of(guest.call<std::string>("describe", nullptr, 0.0)) == "nobody: 0.000");
}

TEST_CASE("bytes of any length come back as they went") {
  const Snapshot guest = start("values");
  const Instance instance = value_of(guest.instantiate());
  CHECK(rc::check([&] {
    const auto size =
        *rc::gen::oneOf(rc::gen::inRange(0, 5000), rc::gen::inRange(3700, 3900), rc::gen::inRange(0, 300000));
    std::vector<std::uint8_t> bytes(size, *rc::gen::arbitrary<std::uint8_t>());
    if (size > 0) bytes.back() ^= 1;
    RC_ASSERT(guest.call<std::vector<std::uint8_t>>("echo", bytes).value() == bytes);
    RC_ASSERT(instance.call<std::vector<std::uint8_t>>("echo", bytes).value() == bytes);
  }));
}

TEST_CASE("a buffer changes only if the call succeeds") {
  const Snapshot guest = start("values");
  std::array text{'a', 'b'};
  error_of(guest.call("shout", std::span(text), true), Status::fault, "abort");
  CHECK(text == std::array{'a', 'b'});
  value_of(guest.call("shout", std::span(text), false));
  CHECK(text == std::array{'A', 'B'});
}

TEST_CASE("an image loads from memory, which it then no longer needs") {
  std::ifstream file(guest_path("values"), std::ios::binary);
  std::vector<char> bytes(std::istreambuf_iterator<char>(file), {});
  const Image image = value_of(Image::load(std::as_bytes(std::span(bytes))));
  std::ranges::fill(bytes, 0);
  CHECK(value_of(value_of(image.start()).call<int>("add", 1, 1)) == 2);
}

TEST_CASE("a wrong name or signature is named, and runs nothing") {
  const Snapshot guest = start("values");
  std::array<std::byte, 8> bytes{};
  CHECK(0 == rise_of(&Counters::exits, [&] {
          error_of(guest.call<int>("subtract"), Status::bad_argument, "no function named 'subtract'");
          error_of(guest.call<int>("main"), Status::bad_argument, "add MAYFLY_EXPORT");
          error_of(guest.call<long>("add", 1, 2), Status::bad_argument,
                   "int32 add(int32, int32), but the caller expects");
          error_of(guest.call<int>("add", 1), Status::bad_argument, "gave 1 argument");
          error_of(guest.call<int>("add", 1, "2"), Status::bad_argument, "argument 2 is a string");
          error_of(guest.call<int>("add", 1.5, 2), Status::bad_argument, "argument 1 is floating-point");
          error_of(guest.call<int>("add", 1L << 31, 2), Status::bad_argument, "the integer 2147483648");
          error_of(guest.call<std::string>("wild_string", -1), Status::bad_argument, "the integer -1");
          error_of(guest.call("greet", std::string("a\0b", 3)), Status::bad_argument, "NUL");
          error_of(guest.call("shout", bytes, false), Status::bad_argument, "read-only bytes");
          error_of(guest.call("copy", bytes, std::span(bytes).last(4)), Status::bad_argument, "overlap");
        }));
}

TEST_CASE("a result that points outside the guest's memory fails the call") {
  using Bytes = std::vector<std::byte>;
  const Snapshot guest = start("values");
  error_of(guest.call<Bytes>("wild_bytes", 0, 1), Status::bad_result, "bad address");
  error_of(guest.call<Bytes>("wild_bytes", 0x400000, 1ULL << 40), Status::bad_result);
  error_of(guest.call<Bytes>("wild_bytes", UINT64_MAX, 2), Status::bad_result);
  error_of(guest.call<Bytes>("wild_bytes", MAYFLY_GATE, 8), Status::bad_result);
  error_of(guest.call<std::string>("wild_string", 0), Status::bad_result, "null");
  error_of(guest.call<std::string>("wild_string", 1ULL << 63), Status::bad_result);
  CHECK(value_of(guest.call<Bytes>("wild_bytes", 0, 0)).empty());
}

TEST_CASE("calls are fresh, and an instance keeps state") {
  const Snapshot guest = start("values", {.snapshots = GENERATE(true, false)});
  const Instance instance = value_of(guest.instantiate());
  CHECK(value_of(instance.call<int>("count")) == 1);
  CHECK(value_of(guest.call<int>("count")) == 1);
  CHECK(value_of(guest.call<int>("count")) == 1);
  CHECK(value_of(instance.call<int>("count")) == 3);

  SECTION("until it is reset") {
    value_of(instance.reset());
    CHECK(value_of(instance.call<int>("count")) == 1);
  }
  SECTION("until the guest fails") {
    error_of(instance.call("shout", std::span<char>(), true), Status::fault, "kept state was reset");
    CHECK(value_of(instance.call<int>("count")) == 1);
  }
  SECTION("through a call that never reaches the guest") {
    error_of(instance.call<int>("count", 1), Status::bad_argument);
    CHECK(value_of(instance.call<int>("count")) == 5);
  }
  SECTION("which a snapshot saves") {
    const Snapshot later = value_of(instance.snapshot());
    CHECK(value_of(instance.call<int>("count")) == 5);
    CHECK(value_of(instance.call<int>("count")) == 7);
    CHECK(value_of(later.call<int>("count")) == 5);
    CHECK(value_of(later.call<int>("count")) == 5);
  }
}

TEST_CASE("start-up runs once, unless snapshots are off") {
  const bool snapshots = GENERATE(true, false);
  const Snapshot guest = start("values", {.snapshots = snapshots});
  const auto first = value_of(guest.call<std::int64_t>("start_time"));
  CHECK((value_of(guest.call<std::int64_t>("start_time")) == first) == snapshots);
}

TEST_CASE("a guest has the arguments and environment that it is given, and none of the host's") {
  const Snapshot guest = start("values", {.arguments = {"values", "two words"}, .environment = {"COLOUR=red"}});
  CHECK(value_of(guest.call<std::string>("argument")) == "two words");
  CHECK(value_of(guest.call<std::string>("variable", "COLOUR")) == "red");
  CHECK(value_of(guest.call<std::string>("variable", "PATH")) == "unset");
}

TEST_CASE("a whole program gives its exit status, and is not mistaken for one that takes calls") {
  const Image image = value_of(Image::load(guest_path("values")));
  CHECK(value_of(image.run({.arguments = {"values", "exit"}})) == 7);
  error_of(image.start({.arguments = {"values", "exit"}}), Status::exited, "mayfly_serve");
  error_of(image.run(), Status::bad_image, "not a whole program");
}

TEST_CASE("what a guest prints is flushed into the call's output") {
  std::string output;
  value_of(start("values").call({.output = &output}, "greet", "world"));
  CHECK(output == "hello, world");
}

TEST_CASE("a guest's clocks agree with the host's") {
  const Snapshot guest = start("values");
  for (int i = 0; i < 100; ++i) {
    const auto steady = nanoseconds<std::chrono::steady_clock>();
    const auto wall = nanoseconds<std::chrono::system_clock>();
    const auto guest_steady = value_of(guest.call<std::int64_t>("now", CLOCK_MONOTONIC));
    const auto guest_wall = value_of(guest.call<std::int64_t>("now", CLOCK_REALTIME));
    REQUIRE((steady <= guest_steady && guest_steady <= nanoseconds<std::chrono::steady_clock>()));
    REQUIRE((wall <= guest_wall && guest_wall <= nanoseconds<std::chrono::system_clock>()));
  }
  CHECK(value_of(guest.call<bool>("clock_never_goes_back", 300'000'000)));
}

TEST_CASE("a warm call is one exit, even if it allocates and reads the clock") {
  const Snapshot guest = start("values");
  auto calls = [&] {
    for (int i = 0; i < 50; ++i) {
      value_of(guest.call<std::string>("describe", "x", 1.0));
      value_of(guest.call<std::int64_t>("now", CLOCK_MONOTONIC));
    }
  };
  calls();
  // A guest that is descheduled for long enough asks the host for the time.
  CHECK(std::min(rise_of(&Counters::exits, calls), rise_of(&Counters::exits, calls)) == 100);
}

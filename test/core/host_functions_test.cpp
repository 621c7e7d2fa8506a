#include <algorithm>
#include <array>
#include <latch>

#include "layout.h"
#include "support/guests.h"
#include "support/process.h"

using namespace mayfly;
using namespace mayfly::test;

namespace {

/// Those given, and a default for each other import.
Options offering(HostFunctions functions) {
  functions.insert({
      {"tick", [](const Caller&) {}},
      {"compute", [](const Caller&, int a, double b) { return static_cast<std::int64_t>(a * b); }},
      {"look_up", [](const Caller& caller,
                     std::string_view key) { return std::any_cast<std::string>(caller.context) + key.data(); }},
      {"transform",
       [](const Caller&, std::span<const char> in, std::span<char> out) {
         std::ranges::reverse_copy(in, out.begin());
         return std::vector<char>(10'000, in[0]);
       }},
  });
  return {.limits = {.memory_bytes = 16 << 20}, .host_functions = std::move(functions)};
}

}  // namespace

TEST_CASE("a guest calls the host with scalars, strings and bytes") {
  const Snapshot guest = start("callbacks", offering({}));
  CHECK(value_of(guest.call<std::int64_t>("relay", -10)) == -4);
  std::array<char, 3> out{};
  CHECK(value_of(guest.call<std::vector<char>>("pass", "abc", std::span(out))) == std::vector<char>(10'000, 'a'));
  CHECK(out == std::array{'c', 'b', 'a'});
}

TEST_CASE("a host function gets its own call's context") {
  const Snapshot guest = start("callbacks", offering({}));
  CHECK(value_of(guest.call<std::string>({.context = std::string("A")}, "greet", "da")) == "hello, Ada");
  CHECK(value_of(guest.call<std::string>({.context = std::string("I")}, "greet", "da")) == "hello, Ida");
}

TEST_CASE("short results from the host do not take a page each") {
  Options options = offering({});
  options.limits.memory_bytes = 1 << 20;
  const Snapshot guest = start("callbacks", options);
  CHECK(value_of(guest.call<int>({.context = std::string("A")}, "intact_answers", 500)) == 500);
}

TEST_CASE("a host function that throws fails only that call") {
  auto compute = [](const Caller&, int a, double) -> std::int64_t {
    if (a == 1) throw std::runtime_error("no such thing");
    if (a == 2) throw a;  // NOLINT(misc-throw-by-value-catch-by-reference)
    return a;
  };
  const Snapshot guest = start("callbacks", offering({{"compute", compute}}));
  error_of(guest.call<std::int64_t>("relay", 1), Status::host_error, "compute threw: no such thing");
  error_of(guest.call<std::int64_t>("relay", 2), Status::host_error, "compute threw");
  CHECK(value_of(guest.call<std::int64_t>("relay", 3)) == 4);
}

TEST_CASE("a host function may call back into the library") {
  auto compute = [](const Caller& caller, int depth, double) -> std::int64_t {
    if (depth == 0) return 0;
    return std::any_cast<Snapshot>(caller.context)
        .call<std::int64_t>({.context = caller.context}, "relay", depth - 1)
        .value();
  };
  const Snapshot guest = start("callbacks", offering({{"compute", compute}}));
  CHECK(value_of(guest.call<std::int64_t>({.context = guest}, "relay", 4)) == 5);
}

TEST_CASE("a host function that calls its own instance is refused, and does not hang") {
  Result<int> inner;
  auto tick = [&](const Caller& caller) { inner = std::any_cast<Instance>(caller.context).call<int>("tick_once"); };
  const Instance instance = value_of(start("callbacks", offering({{"tick", tick}})).instantiate());
  CHECK(value_of(instance.call<int>({.context = instance}, "tick_once")) == 1);
  error_of(inner, Status::bad_argument, "whose call it serves");
}

TEST_CASE("a missing or mistyped host function is named at the start") {
  const Image image = value_of(Image::load(guest_path("callbacks")));
  Options options = offering({{"compute", [](const Caller&, int) { return 1; }}});
  error_of(image.start(options), Status::bad_argument,
           "imports int64 compute(int32, double), but the host function is int32 compute(int32)");
  options.host_functions.erase("compute");
  error_of(image.start(options), Status::bad_argument, "no host function of that name");
}

TEST_CASE("a guest cannot make the host allocate more than its own memory") {
  const Snapshot guest = start("callbacks", offering({}));
  error_of(guest.call("pass_wild", MAYFLY_ARENA, 1ULL << 40), Status::bad_result, "bad address");
  error_of(guest.call("pass_wild", MAYFLY_ARENA, 15 << 20), Status::bad_result, "more bytes than its memory limit");
}

TEST_CASE("a forked child's new thread is not taken for the parent's thread that was in a call") {
  std::latch entered(1);
  std::latch released(1);
  auto compute = [&](const Caller&, int waits, double) -> std::int64_t {
    if (waits) entered.count_down(), released.wait();
    return 0;
  };
  const Instance instance = value_of(start("callbacks", offering({{"compute", compute}})).instantiate());
  const std::jthread caller([&] { (void)instance.call<std::int64_t>("relay", 1); });
  entered.wait();
  in_child([&] {
    Result<std::int64_t> first;
    std::jthread([&] { first = instance.call<std::int64_t>("relay", 0); }).join();  // glibc gives it the caller's id
    error_of(first, Status::state_lost, "forked");
  });
  released.count_down();
}

#include <array>

#include "wasm/tenants/support.h"

using namespace mayfly;
using namespace mayfly::test;
using namespace std::chrono_literals;

TEST_CASE("values of every type cross into and out of a tenant") {
  const wasm::Snapshot snapshot = start_counter();
  CHECK(value_of(snapshot.call<double>("mix", -1, 1LL << 40, 0.5F, 0.25)) == 1099511627775.75);
  CHECK(value_of(snapshot.call<std::uint32_t>("load", 16)) == 0x64656573);
  const wasm::Value vector{wasm::Type::v128, {1, UINT64_MAX}};
  const wasm::Value reference{wasm::Type::externref, {1ULL << 50}};
  CHECK(value_of(snapshot.call_with("swap", std::array{vector, reference})) == std::vector{reference, vector});
}

TEST_CASE("a wrong name or signature is named, and runs no tenant") {
  const wasm::Snapshot snapshot = start_counter();
  const std::array made_up{wasm::Value{wasm::Type::funcref, {8}}};
  CHECK(0 == rise_of(&Counters::exits, [&] {
          error_of(snapshot.call("nothing"), Status::bad_argument, "'nothing'");
          error_of(snapshot.call<double>("load", 0), Status::bad_argument, "load is (i32) -> i32");
          error_of(snapshot.call<int>("load"), Status::bad_argument, "gave 0 arguments");
          error_of(snapshot.call<int>("load", 1LL << 32), Status::bad_argument, "argument 1 does not fit");
          error_of(snapshot.call<int>("load", "text"), Status::bad_argument, "argument 1 does not fit");
          error_of(snapshot.call_with("load", made_up), Status::bad_argument, "another type");
          error_of(snapshot.call_with("take_function", made_up), Status::bad_argument, "only null");
        }));
}

TEST_CASE("a missing or mistyped import is named") {
  const wasm::Module module = module_named("counter");
  error_of(module.start(), Status::bad_argument, "unknown import: the module imports the function host.ask");
  error_of(module.start({.host_functions = {{"host.ask", [](const Caller&, double) { return 1; }}}}),
           Status::bad_argument, "as (i32) -> i32, but the host function is int32 ask(double)");
}

TEST_CASE("a tenant keeps its state until it is reset or fails, and a snapshot saves it") {
  const wasm::Snapshot snapshot = start_counter();
  const wasm::Tenant tenant = value_of(snapshot.instantiate());
  CHECK(value_of(tenant.call<int>("count")) == counted(1));
  CHECK(value_of(tenant.call<int>("count")) == counted(2));
  CHECK(value_of(tenant.call<int>("grow", 3)) == 2);
  const wasm::Snapshot later = value_of(tenant.snapshot());

  value_of(tenant.reset());
  CHECK(value_of(tenant.call<int>("count")) == counted(1));
  error_of(tenant.call<int>("divide", 0), Status::fault, "kept state was reset");
  CHECK(value_of(tenant.call<int>("count")) == counted(1));

  for (int i = 0; i < 2; ++i) CHECK(value_of(later.call<int>("count")) == counted(3));
  CHECK(value_of(later.call<int>("grow", 0)) == 5);
  CHECK(value_of(snapshot.call<int>("grow", 0)) == 2);
}

TEST_CASE("the host reads and writes a tenant's memory, within its bounds") {
  const wasm::Tenant tenant = value_of(start_counter().instantiate());
  std::array<char, 4> text{};
  value_of(tenant.read(16, std::as_writable_bytes(std::span(text))));
  CHECK(text == std::array{'s', 'e', 'e', 'd'});

  CHECK(value_of(tenant.call<int>("load", 8190)) == 0);  // so the tenant has seen the clean pages
  value_of(tenant.write(8190, std::as_bytes(std::span(text))));
  CHECK(value_of(tenant.call<int>("load", 8190)) == 0x64656573);
  error_of(tenant.write(2 * 65536 - 3, std::as_bytes(std::span(text))), Status::bad_argument, "outside");
  error_of(tenant.read(UINT32_MAX, std::as_writable_bytes(std::span(text))), Status::bad_argument, "outside");
}

TEST_CASE("a host function has its call's context and the tenant's memory, and may throw") {
  auto ask = [](const Caller& caller, std::uint32_t address) {
    int word = 0;
    if (!caller.memory->read(address, std::as_writable_bytes(std::span(&word, 1))))
      throw std::runtime_error("no such word");
    return word + std::any_cast<int>(caller.context);
  };
  const wasm::Snapshot snapshot = start_counter({.host_functions = {{"host.ask", ask}}});
  CHECK(value_of(snapshot.call<int>({.context = 5}, "ask", 32)) == counted(1) + 2005 + 32 + counted(2));
  error_of(snapshot.call<int>("ask", 1 << 20), Status::host_error, "host.ask threw: no such word");
}

TEST_CASE("a module imports functions and memory from a library") {
  const wasm::Snapshot snapshot =
      value_of(module_named("borrower").start({.libraries = {{"library", module_named("library")}}}));
  for (int i = 0; i < 2; ++i) CHECK(value_of(snapshot.call<int>("run", 10)) == 50);
}

TEST_CASE("a trap gives its name, and a backtrace of Wasm functions") {
  const Error error =
      error_of(start_counter().call<int>("divide", 0), Status::fault, "trap: integer divide by zero, in inner");
  CHECK(error.fault.value().kind == FaultKind::division_by_zero);
  std::vector<std::string> names;
  names.reserve(error.backtrace.size());
  for (const Frame& frame : error.backtrace) names.push_back(frame.function);
  names.resize(3);
  CHECK(names == std::vector<std::string>{"inner", "middle", "outer"});
}

TEST_CASE("each tenant has its own limits on stack and time") {
  const wasm::Snapshot small =
      start_counter({.limits = {.cpu_time = 300ms, .stack_bytes = 64 << 10}, .trust_group = "limits"});
  const wasm::Snapshot large = start_counter({.limits = {.stack_bytes = 8 << 20}, .trust_group = "limits"});
  const Error error = error_of(small.call<int>("recurse", 50'000), Status::fault, "call stack exhausted, in recurse");
  CHECK(error.fault.value().kind == FaultKind::stack_overflow);
  CHECK(value_of(large.call<int>("recurse", 50'000)) == 50'000);
  error_of(small.call("spin"), Status::timeout, "300 ms of CPU time, in spin");
  CHECK(value_of(small.call<int>("recurse", 100)) == 100);
}

TEST_CASE("the memory limit holds in steps of 4 KiB, and stops memory.grow") {
  const wasm::Snapshot snapshot = start_counter({.limits = {.memory_bytes = 5 * 4096}});
  for (const int first_page : {1, 9, 20}) {
    value_of(snapshot.call("fill", first_page * 4096, 1, 5 * 4096));
    error_of(snapshot.call("fill", first_page * 4096, 1, 7 * 4096), Status::out_of_memory, "limit of 20 KiB");
  }
  CHECK(value_of(snapshot.call<int>("grow", 1)) == -1);

  const wasm::Snapshot roomy = start_counter({.limits = {.memory_bytes = 10 * 65536}});
  CHECK(value_of(roomy.call<int>("grow", 8)) == 2);
  CHECK(value_of(roomy.call<int>("grow", 9)) == -1);
  CHECK(value_of(roomy.call<int>("grow", -1)) == -1);
}

TEST_CASE("a table stops growing at the tenant's limit, and cannot start above it") {
  for (const std::size_t limit : {3, 4}) {
    const wasm::Snapshot snapshot = start_counter({.limits = {.table_elements = limit}});
    CHECK(value_of(snapshot.call<int>("grow_table", 3)) == (limit == 4 ? 1 : -1));
  }
  auto ask = [](const Caller&, int) { return 0; };
  error_of(module_named("counter").start({.limits = {.table_elements = 0}, .host_functions = {{"host.ask", ask}}}),
           Status::out_of_memory, "a table of 1 elements");
}

TEST_CASE("a tenant can use all of 4 GiB") {
  const wasm::Tenant tenant = value_of(start_counter({.limits = {.memory_bytes = SIZE_MAX}}).instantiate());
  CHECK(value_of(tenant.call<int>("grow", 65534)) == 2);
  value_of(tenant.call("store", 0xfffffffcU, 9));
  CHECK(value_of(tenant.call<int>("load", 0xfffffffcU)) == 9);
  error_of(tenant.call<int>("load", 0xfffffffdU), Status::fault, "out of bounds");
}

TEST_CASE("a wait that nothing could end is a trap, not a hang") {
  const wasm::Snapshot snapshot = value_of(module_named("sleeper").start());
  CHECK(value_of(snapshot.call<int>("wait", 1000)) == 2);
  error_of(snapshot.call<int>({.timeout = 5ms}, "wait", -1), Status::timeout);
  error_of(snapshot.call<int>("wait", -1), Status::fault, "deadlock");
}

#include <csignal>

#include "layout.h"
#include "support/guests.h"

using namespace mayfly;
using namespace mayfly::test;

namespace {

/// Each failure is checked together with the promise that the next call works.
struct Faulty {
  template <class R = void>
  Error fails(Status status, const std::string& text, const char* function, const auto&... arguments) const {
    const Error error = error_of(guest.call<R>(function, arguments...), status, text);
    CHECK(value_of(guest.call<int>("answer")) == 42);
    return error;
  }

  template <class R = void>
  Fault faults(const std::string& text, const char* function, const auto&... arguments) const {
    return fails<R>(Status::fault, text, function, arguments...).fault.value();
  }

  std::uint64_t address_of(const char* what) const { return value_of(guest.call<std::uint64_t>("address_of", what)); }

  Snapshot guest = start("faults", {.limits = {.memory_bytes = 64 << 20, .stack_bytes = 1 << 20}});
};

}  // namespace

TEST_CASE_METHOD(Faulty, "a null access gives its kind, address, function, file and line") {
  const int line = value_of(guest.call<int>("peek_line"));
  const Error error = fails<char>(Status::fault, "null access: the guest read from 0x18, in peek (", "peek", 0x18);
  CHECK(error.fault.value().kind == FaultKind::null_access);
  CHECK(error.fault.value().address == 0x18);
  CHECK(error.signal == SIGSEGV);
  CHECK(error.backtrace.at(0).function == "peek");
  CHECK_THAT(error.backtrace.at(0).file, Catch::EndsWith("faults.c"));
  CHECK(error.backtrace.at(0).line == line);
  faults("wrote to 0x0", "poke", 0);
  faults<int>("jumped to 0x0, in ", "jump", 0);
}

TEST_CASE_METHOD(Faulty, "a fault in libc also names the guest's own function") {
  fails<std::size_t>(Status::fault, "called from measure (", "measure", 0);
}

TEST_CASE_METHOD(Faulty, "a write to code or constants faults") {
  const std::uint64_t address = address_of(GENERATE("code", "constants"));
  const Fault fault = faults("bad memory access", "poke", address);
  CHECK(fault.kind == FaultKind::bad_access);
  CHECK(fault.address == address);
}

TEST_CASE_METHOD(Faulty, "nothing but code can be run") {
  faults<int>("jumped to", "jump", address_of(GENERATE("constants", "data", "stack", "heap")));
  faults<int>("jumped to", "jump", MAYFLY_MAILBOX);
}

TEST_CASE_METHOD(Faulty, "the backend's own pages are out of reach") {
  for (const std::uint64_t address : {MAYFLY_GATE, MAYFLY_GATE_CLEAN_STATE, MAYFLY_GATE_END})
    faults("wrote to", "poke", address);
  using Addresses = std::vector<std::uint64_t>;
  const bool has_ring0 = value_of(backend()).backend == Backend::kvm;
  for (const std::uint64_t address :
       has_ring0 ? Addresses{MAYFLY_KVM_GDT, MAYFLY_KVM_STACK} : Addresses{MAYFLY_SUPERVISOR})
    faults<char>("read from", "peek", address);
  faults<char>("protection fault", "peek", 1ULL << 62);
}

TEST_CASE_METHOD(Faulty, "a stack overflow is told from other bad accesses") {
  CHECK(value_of(guest.call<int>("recurse", 900)) == 900);
  CHECK(faults<int>("stack overflow: the guest needed more than its 1 MiB", "recurse", 1100).kind ==
        FaultKind::stack_overflow);
  CHECK(faults("bad memory access", "poke", MAYFLY_STACK_TOP).kind == FaultKind::bad_access);
}

TEST_CASE_METHOD(Faulty, "bad arithmetic and bad instructions each have their own message") {
  CHECK(faults<int>("division by zero", "divide", 1, 0).kind == FaultKind::division_by_zero);
  CHECK(faults("bad instruction", "execute", "ud2").kind == FaultKind::bad_instruction);
  CHECK(faults("bad instruction", "execute", "no stack").kind == FaultKind::bad_instruction);
  CHECK(faults("breakpoint", "execute", "int3").kind == FaultKind::breakpoint);
  for (const char* privileged : {"hlt", "mov cr3", "out", "in"}) faults("instruction", "execute", privileged);
}

TEST_CASE_METHOD(Faulty, "abort gives the place and what the guest printed, as harmless text") {
  const Error error = fails(Status::fault, "called from give_up (", "give_up", "oh\033[2J no\n");
  CHECK(error.fault.value().kind == FaultKind::abort);
  CHECK_THAT(error.message, Catch::Contains("abort") && Catch::EndsWith("printed \"oh\\x1b[2J no\""));
}

TEST_CASE_METHOD(Faulty, "exit ends the call, with its status") {
  CHECK(fails(Status::exited, "exit(3)", "leave", 3).exit_code == 3);
}

TEST_CASE_METHOD(Faulty, "a syscall outside the table is denied by name") {
  CHECK(1 == rise_of(&Counters::denials, [&] { fails(Status::denied, "reboot", "reboot_machine"); }));
}

TEST_CASE_METHOD(Faulty, "past the memory limit malloc gives null, and a crash on that is blamed on the limit") {
  CHECK(value_of(guest.call<bool>("can_allocate", 60 << 20)));
  CHECK_FALSE(value_of(guest.call<bool>("can_allocate", 64 << 20)));
  faults("null access", "poke", 0);
  fails<std::uint64_t>(Status::out_of_memory, "reached its limit of 64 MiB", "use_memory", 65 << 20, 1);
  faults("bad memory access", "poke", MAYFLY_ARENA + (64 << 20));
  fails<std::size_t>(Status::out_of_memory, "an argument of 65 MiB", "length", std::vector<char>(65 << 20));
}

TEST_CASE_METHOD(Faulty, "a guest that misuses the mailbox fails alone") {
  CHECK(faults("not running", "forge_tag").kind == FaultKind::protocol);
  CHECK(faults("does not import", "forge_import").kind == FaultKind::protocol);
  faults("", "scribble", GENERATE(0, 1, 0xff), 1 << 20);
}

TEST_CASE("a large heap is reserved, not committed") {
  const Snapshot guest = start("faults", {.limits = {.memory_bytes = 9ULL << 30}});
  CHECK(value_of(guest.call<std::uint64_t>("use_memory", 8ULL << 30, 512 << 20)) == 16);
  CHECK(value_of(guest.call<std::uint64_t>("use_memory", 8ULL << 30, 512 << 20)) == 16);
  CHECK(usage().memory_bytes < 64 << 20);
}

TEST_CASE("limits that cannot be met are refused") {
  const Image image = value_of(Image::load(guest_path("faults")));
  error_of(image.start({.limits = {.memory_bytes = 4096}}), Status::out_of_memory, "globals take");
  error_of(image.start({.limits = {.memory_bytes = SIZE_MAX}}), Status::bad_argument, "at most 256 GiB");
  error_of(image.start({.limits = {.stack_bytes = 0}}), Status::bad_argument, "stack");
  error_of(image.start({.arguments = {std::string(3 << 20, 'x')}}), Status::bad_argument, "arguments");
}

// What is particular to the process backend. These are hidden unless asked for by their tag.
#include <sys/syscall.h>

#include <csignal>
#include <fstream>
#include <iterator>
#include <sstream>

#include "base/embedded.h"
#include "process.h"
#include "support/guests.h"
#include "support/process.h"

using namespace mayfly;
using namespace mayfly::test;
using namespace std::chrono_literals;

namespace {

using Bytes = std::vector<std::uint8_t>;

Snapshot start_escape(const std::function<void()>& meanwhile = [] {}) {
  REQUIRE(value_of(backend()).backend == Backend::process);
  return start("escape", {.host_functions = {{"meanwhile", [=](const Caller&) { meanwhile(); }}}});
}

std::filesystem::path proc(pid_t pid) { return "/proc/" + std::to_string(pid); }

std::string contents(const std::filesystem::path& file) {
  std::ifstream stream(file);
  std::ostringstream text;
  text << stream.rdbuf();
  return text.str();
}

std::vector<pid_t> processes_where(const std::string& file, const std::string& text) {
  std::vector<pid_t> found;
  for (const auto& entry : std::filesystem::directory_iterator("/proc"))
    if (const std::string name = entry.path().filename();
        isdigit(name[0]) && contents(entry / std::filesystem::path(file)).contains(text))
      found.push_back(std::stoi(name));
  return found;
}

/// The supervisor is the process that holds a pidfd for this one.
pid_t own_supervisor() {
  const auto found = processes_where("fdinfo/1", "\nPid:\t" + std::to_string(getpid()) + "\n");
  REQUIRE(found.size() == 1);
  return found[0];
}

bool is_alive(pid_t pid) {
  const std::string status = contents(proc(pid) / "status");
  return !status.empty() && !status.contains("zombie");
}

/// In a child that has started one guest.
pid_t only_guest() {
  std::vector<pid_t> found;
  const std::string parent = "\nPPid:\t" + std::to_string(own_supervisor()) + "\n";
  REQUIRE(eventually([&] { return (found = processes_where("status", parent)).size() == 1; }));
  return found[0];
}

/// A guest with one shell, and so one process.
Instance lone_instance(const std::function<void()>& meanwhile = [] {}) {
  Instance instance = value_of(start_escape(meanwhile).instantiate());
  CHECK(value_of(instance.call<int>("count")) == 1);
  return instance;
}

}  // namespace

TEST_CASE("a guest's process holds nothing of the host's", "[.process]") {
  in_child([] {
    const Instance instance = lone_instance();
    const auto guest = proc(only_guest());
    CHECK(contents(guest / "environ").empty());
    CHECK(read_symlink(guest / "cwd") == "/");
    CHECK(std::distance(std::filesystem::directory_iterator(guest / "fd"), {}) == MAYFLY_REQUEST_DESCRIPTORS);
    for (const auto& thread : std::filesystem::directory_iterator(guest / "task"))
      CHECK_THAT(contents(thread.path() / "status"),
                 Catch::Contains("Seccomp:\t2") && Catch::Contains("NoNewPrivs:\t1"));

    std::ifstream maps(guest / "maps");
    for (std::string line; getline(maps, line);) {
      CAPTURE(line);
      const std::uint64_t begin = std::stoull(line, nullptr, 16);
      CHECK((begin < MAYFLY_PROCESS_END || line.contains(" ---p ") || line.contains("[v")));
      CHECK((!line.contains('/') || line.contains("/memfd:mayfly ")));
    }
  });
}

TEST_CASE("no raw syscall reaches Linux, by any ABI", "[.process]") {
  const Snapshot guest = start_escape();
  constexpr long x32 = 0x40000000;
  for (long number = 0; number < 512; ++number) {
    CAPTURE(number);
    constexpr long uprobe = 336;  // Linux lets it past every filter, and refuses it to all but its own trampoline
    if (number == uprobe) continue;
    // An exit beyond the call's own shows that the host was asked.
    CHECK(rise_of(&Counters::exits, [&] {
            if (!guest.call<long>({.timeout = 50ms}, "raw_syscall", number, -1)) (void)guest.call<int>("count");
          }) >= 2);
    error_of(guest.call<long>("raw_syscall", x32 | number, -1), Status::denied);
    error_of(guest.call<int>("i386_syscall", number), Status::fault);
  }
  CHECK(value_of(guest.call<int>("count")) == 1);
}

TEST_CASE("the gate's own syscall instructions give a guest nothing", "[.process]") {
  const Snapshot guest = start_escape();
  const auto gate = core::embedded::process_gate();
  int tried = 0;
  for (std::size_t offset = 0; offset < 4095; ++offset) {
    if (gate[offset] != std::byte{0x0f} || gate[offset + 1] != std::byte{0x05}) continue;
    for (const long number :
         {SYS_mmap, SYS_exit_group, SYS_rt_sigreturn, SYS_write, SYS_read, MAYFLY_PROCESS_DOORBELL}) {
      const auto result = guest.call({.cpu_time = 20ms}, "borrow", MAYFLY_GATE + offset, number, 0, 0, 0);
      CHECK((result || result.error().fault.value_or(Fault{}).kind != FaultKind::killed));
      CHECK(value_of(guest.call<int>("count")) == 1);
    }
    ++tried;
  }
  CHECK(tried > 2);
}

TEST_CASE("the host does not take a guest's word that it has stopped", "[.process]") {
  const Snapshot guest = start_escape();
  error_of(guest.call({.cpu_time = 20ms}, "feign_return"), Status::timeout);
  error_of(guest.call<long>("raw_syscall", MAYFLY_PROCESS_DOORBELL, 0), Status::fault, "from outside the gate");
  CHECK(value_of(guest.call<int>("count")) == 1);
}

TEST_CASE("the backend's own pages tell nothing of an earlier call", "[.process]") {
  constexpr std::size_t size = MAYFLY_PROCESS_END - MAYFLY_PROCESS_ORDERS;
  const Snapshot guest = start_escape();
  value_of(guest.call<Bytes>("show", MAYFLY_PROCESS_ORDERS, size));  // which takes faults, and so uses the stack
  value_of(guest.call("fill", MAYFLY_PROCESS_SIGNAL_STACK, MAYFLY_PROCESS_END - MAYFLY_PROCESS_SIGNAL_STACK, 0xee));
  CHECK(value_of(guest.call<Bytes>("show", MAYFLY_PROCESS_ORDERS, size)) == Bytes(size));
}

TEST_CASE("a guest that writes every other page does not run out of mappings", "[.process]") {
  const Snapshot guest = start_escape();
  CHECK(value_of(guest.call<std::uint64_t>("scatter", 70'000)) == 35'000);
  CHECK(value_of(guest.call<std::uint64_t>("scatter", 1000)) == 500);
}

TEST_CASE("a process that is killed in mid-call fails that call alone", "[.process]") {
  const int signal = GENERATE(SIGKILL, SIGTERM, SIGSEGV);
  in_child([&] {
    const Instance instance = lone_instance([&] { kill(only_guest(), signal); });
    error_of(instance.call<int>("count_after_host"), Status::fault, "was killed");
    CHECK(value_of(instance.call<int>("count")) == 1);
  });
}

TEST_CASE("a process or supervisor that is killed between calls costs nothing, not even kept state", "[.process]") {
  in_child([] {
    const Instance instance = lone_instance();
    int expected = 1;
    for (auto* victim : {only_guest, own_supervisor}) {
      const pid_t guest = only_guest();
      kill(victim(), SIGKILL);
      REQUIRE(eventually([&] { return !is_alive(guest); }));
      CHECK(value_of(instance.call<int>("count")) == ++expected);
    }
  });
}

TEST_CASE("guests die with their host", "[.process]") {
  std::array<int, 2> pipe_ends{};
  REQUIRE(pipe(pipe_ends.data()) == 0);
  in_child([&] {
    const Instance instance = lone_instance([&] {
      const std::array pids{only_guest(), own_supervisor()};
      _exit(write(pipe_ends[1], pids.data(), sizeof pids) == sizeof pids ? 0 : 1);
    });
    (void)instance.call<int>("count_after_host");
  });
  close(pipe_ends[1]);
  std::array<pid_t, 2> pids{};
  REQUIRE(read(pipe_ends[0], pids.data(), sizeof pids) == sizeof pids);
  close(pipe_ends[0]);
  CHECK(eventually([&] { return std::ranges::none_of(pids, is_alive); }));
}

TEST_CASE("the host has no child to wait for, and gets no SIGCHLD", "[.process]") {
  in_child([] {
    static std::atomic<int> signals;
    (void)std::signal(SIGCHLD, [](int) { ++signals; });
    error_of(start_escape().call({.cpu_time = 5ms}, "feign_return"), Status::timeout);
    value_of(start_escape().call<int>("count"));
    CHECK(waitpid(-1, nullptr, WNOHANG | __WALL) == -1);
    CHECK(errno == ECHILD);
    CHECK(signals == 0);
  });
}

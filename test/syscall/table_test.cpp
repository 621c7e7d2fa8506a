#include "syscall/table.h"

#include <spawn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <fstream>
#include <set>
#include <sstream>

#include "base/text.h"
#include "syscall/puppet.h"

namespace mayfly::test {
namespace {

using core::formatted;
using namespace core::sys;

constexpr std::string_view introduction = R"(# Syscalls

These are all the syscalls that a guest can make. Any other is denied, or gives `ENOSYS` where denials are error
numbers. Each behaves as on Linux unless its row says otherwise. [Policy](policy.md) explains the rules. A syscall that
needs none touches only the guest's own state, or a descriptor that the guest already holds.

This page derives from the table in `src/syscall`. The test "the reference page is current" writes it anew.
)";

std::string reference_page() {
  constexpr std::array kinds{"int", "offset", "size", "flags", "mode", "address", "descriptor", "directory", "path"};
  constexpr std::array rights{"",
                              "`syscall:{}`",
                              "`stat:`",
                              "`read:`",
                              "`write:`",
                              "`write:` for the directory",
                              "`read:` or `write:`",
                              "any `connect:` or `listen:`",
                              "`connect:`",
                              "`listen:`"};
  std::string page(introduction);
  for (const Section* section : table()) {
    page += formatted("\n## {}\n\n| syscall | number | arguments | rule | notes |\n", section->title);
    page += "| --- | --- | --- | --- | --- |\n";
    for (const Row& row : section->rows) {
      const std::string_view name = syscall_name(row.number);
      std::string arguments;
      for (const Kind kind : row.arguments)
        arguments += (arguments.empty() ? "" : ", ") + std::string(kinds.at(std::to_underlying(kind)));
      const std::string rule = formatted(fmt::runtime(rights.at(std::to_underlying(row.right))), name);
      page += formatted("| `{}` | {} | {} | {} | {} |\n", name, row.number, arguments, rule, row.note);
    }
  }
  return page;
}

int run_natively(std::string program, std::string argument) {
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
  std::array<char*, 3> arguments{program.data(), argument.data()};
  pid_t child = 0;
  int status = 0;
  REQUIRE(posix_spawn(&child, program.c_str(), nullptr, &attributes, arguments.data(), &arguments.back()) == 0);
  REQUIRE(waitpid(child, &status, 0) == child);
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST_CASE("the reference page is current") {
  const std::string fresh = MAYFLY_BUILD_DIR "/syscalls.md";
  const bool is_current = contents_of(MAYFLY_SYSCALLS_PAGE) == reference_page();
  if (!is_current) std::ofstream(fresh) << reference_page();
  INFO("copy " << fresh << " to " << MAYFLY_SYSCALLS_PAGE);
  CHECK(is_current);
}

TEST_CASE("no syscall has two rows") {
  for (const Section* section : table()) {
    for (const Row& row : section->rows) CHECK(find_row(row.number) == &row);
  }
}

TEST_CASE("every syscall in the table does what Linux does") {
  const Scratch native;
  const Scratch confined;
  // Neither of these returns, so other tests make them.
  std::set<std::string_view> made{"pause", "exit_group"};
  const Policy policy{
      .allow = {"write:" + confined.path(), "listen:127.0.0.1:0", "connect:127.0.0.1:*", "syscall:pipe",
                "syscall:pipe2", "syscall:eventfd", "syscall:eventfd2", "syscall:epoll_create", "syscall:epoll_create1",
                "syscall:socketpair"},
      .trace = [&](const SyscallRequest& request, const SyscallOutcome&) { made.insert(request.name()); }};
  const mode_t mask = umask(022);
  CHECK(run_natively(guest_path("tour"), native.path()) == 7);
  CHECK(value_of(value_of(Image::load(guest_path("tour")))
                     .run({.policy = policy, .arguments = {"tour", confined.path()}})) == 7);
  umask(mask);

  std::istringstream expected(contents_of(native / "transcript"));
  std::istringstream actual(contents_of(confined / "transcript"));
  for (std::string on_linux, in_guest; std::getline(expected, on_linux);) {
    std::getline(actual, in_guest);
    CHECK(in_guest == on_linux);
  }
  for (const Section* section : table()) {
    for (const Row& row : section->rows) {
      INFO(syscall_name(row.number));
      CHECK(made.contains(syscall_name(row.number)));
    }
  }
}

}  // namespace
}  // namespace mayfly::test

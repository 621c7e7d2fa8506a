// Says which backend runs, and times an isolated call beside other ways to run code apart from its caller.
#include <sys/wait.h>
#include <unistd.h>
#include <virtine.h>

#include <cstdio>
#include <thread>

#include <mayfly/runtime.hpp>

#include "base/stopwatch.h"
#include "vm/kvm/bare_guest.h"

namespace {

virtine int add(int a, int b) { return a + b; }

void fork_and_wait() {
  const pid_t child = fork();
  if (child == 0) _exit(0);
  waitpid(child, nullptr, 0);
}

void report(const char* name, double microseconds) { std::printf("  %-38s %8.1f us\n", name, microseconds); }

void report_costs(mayfly::Backend backend, double fork_cost) {
  using mayfly::core::median_microseconds;
  report("a call in a guest, with fresh state", median_microseconds([] { add(1, 2); }));
  if (backend == mayfly::Backend::kvm) report("a bare VM exit and entry", mayfly::core::kvm::bare_exit_microseconds());
  report("a thread, started and joined", median_microseconds([] { std::thread([] {}).join(); }));
  report("a process, forked and waited for", fork_cost);
}

}  // namespace

int main() try {
  // A process that holds guests takes longer to fork, so this comes first.
  const double fork_cost = mayfly::core::median_microseconds(fork_and_wait);
  const auto choice = mayfly::backend();
  if (!choice) throw std::runtime_error(choice.error().message);
  std::printf("The backend is %s.\n\nMedian costs here:\n", choice->summary.c_str());
  report_costs(choice->backend, fork_cost);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}

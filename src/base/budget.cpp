#include "base/budget.h"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "base/cgroup.h"
#include "base/failure.h"
#include "base/fork.h"
#include "base/interrupt.h"

namespace mayfly {
namespace {

using namespace std::chrono_literals;

Budget default_budget() {
  const auto installed = static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
  rlimit open_files{};
  getrlimit(RLIMIT_NOFILE, &open_files);
  return {.memory_bytes = std::min(installed, core::cgroup_memory_limit()) / 2,
          .descriptors = open_files.rlim_cur / 2,
          .shells = 4096,
          .wait = 1s,
          .idle_time = 5s};
}

// Both under the process mutex.
Budget& limits() {
  static Budget current = default_budget();
  return current;
}
constinit Usage used;

constinit std::atomic<bool (*)()> evict_idle = nullptr;
constinit thread_local const core::Interrupt* call_interrupt = nullptr;

bool fits(std::size_t taken, std::size_t more, std::size_t limit) { return more == 0 || taken + more <= limit; }

void increase(Usage& total, Usage more) {
  total.memory_bytes += more.memory_bytes;
  total.descriptors += more.descriptors;
  total.shells += more.shells;
}

}  // namespace

Budget budget() {
  const std::scoped_lock lock(core::process_mutex());
  return limits();
}

void set_budget(const Budget& wanted) {
  const std::scoped_lock lock(core::process_mutex());
  limits() = wanted;
}

Usage usage() {
  const std::scoped_lock lock(core::process_mutex());
  return used;
}

namespace core {

void on_budget_full(bool (*evict)()) { evict_idle = evict; }

Impatience::Impatience(const Interrupt& interrupt) : outer_(std::exchange(call_interrupt, &interrupt)) {}
Impatience::~Impatience() { call_interrupt = outer_; }

Charge::~Charge() {
  if (amount_.memory_bytes + amount_.descriptors + amount_.shells == 0) return;
  const std::scoped_lock lock(process_mutex());
  increase(used, {-amount_.memory_bytes, -amount_.descriptors, -amount_.shells});
}

bool Charge::try_add(Usage more) {
  const std::scoped_lock lock(process_mutex());
  const Budget& limit = limits();
  if (!fits(used.memory_bytes, more.memory_bytes, limit.memory_bytes) ||
      !fits(used.descriptors, more.descriptors, limit.descriptors) || !fits(used.shells, more.shells, limit.shells))
    return false;
  increase(used, more);
  increase(amount_, more);
  return true;
}

bool Charge::try_add_evicting(Usage more) {
  while (!try_add(more))
    if (auto* evict = evict_idle.load(); !evict || !evict()) return false;
  return true;
}

void Charge::add(Usage more) {
  if (more.memory_bytes > budget().memory_bytes) fail_busy(more);  // no eviction or wait could help
  const auto start = std::chrono::steady_clock::now();
  while (!try_add_evicting(more)) {
    if (call_interrupt) call_interrupt->check();
    if (std::chrono::steady_clock::now() - start >= budget().wait) fail_busy(more);
    std::this_thread::sleep_for(1ms);
  }
}

void Charge::settle_memory(std::size_t bytes) {
  if (bytes == amount_.memory_bytes) return;
  const std::scoped_lock lock(process_mutex());
  used.memory_bytes += bytes - std::exchange(amount_.memory_bytes, bytes);
}

void fail_busy(Usage wanted) {
  const Budget limit = budget();
  const Usage taken = usage();
  std::string full = size_text(limit.memory_bytes) + " of memory";
  if (!fits(taken.descriptors, wanted.descriptors, limit.descriptors))
    full = formatted("{} descriptors", limit.descriptors);
  if (!fits(taken.shells, wanted.shells, limit.shells)) full = formatted("{} shells", limit.shells);
  fail(Status::busy, "no room in the process's budget of {}; mayfly::set_budget changes it", full);
}

}  // namespace core
}  // namespace mayfly

#include "support/compare.h"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "base/failure.h"
#include "vm/kvm/bare_guest.h"

namespace mayfly::benchmarks {
namespace {

constexpr double microseconds_a_turn = 2000;

/// Also warms the work up.
int times_a_turn(const Work& work) {
  mean_microseconds(work, 2);
  return std::max(1, static_cast<int>(microseconds_a_turn / mean_microseconds(work, 2)));
}

}  // namespace

double mean_microseconds(const Work& work, int times) {
  const auto start = std::chrono::steady_clock::now();
  for (int i = 0; i < times; ++i) work();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / times;
}

double quantile(std::vector<double> values, double fraction) {
  std::ranges::sort(values);
  return values[static_cast<std::size_t>(fraction * static_cast<double>(values.size()))];
}

void compare(benchmark::State& state, const Work& subject, const Work& baseline, const Work& before_turn) {
  const int subject_times = times_a_turn(subject);
  const int baseline_times = times_a_turn(baseline);
  std::vector<double> subjects;
  std::vector<double> baselines;
  std::vector<double> ratios;
  while (state.KeepRunning()) {
    before_turn();
    subjects.push_back(mean_microseconds(subject, subject_times));
    baselines.push_back(mean_microseconds(baseline, baseline_times));
    ratios.push_back(subjects.back() / baselines.back());
  }
  state.counters["subject_us"] = quantile(subjects, 0.5);
  state.counters["p99_us"] = quantile(subjects, 0.99);
  state.counters["baseline_us"] = quantile(baselines, 0.5);
  state.counters["ratio"] = quantile(ratios, 0.5);
}

void bare_exit() {
  thread_local const core::kvm::BareGuest guest;
  guest.enter_and_exit();
}

void fork_and_wait() {
  const pid_t child = core::check(fork(), "fork");
  if (child == 0) _exit(0);
  waitpid(child, nullptr, 0);
}

Work yardstick() { return must(backend()).backend == Backend::kvm ? bare_exit : fork_and_wait; }

Snapshot start(const std::string& guest, Options options) {
  return must(must(Image::load(MAYFLY_BUILD_DIR "/guests/" + guest)).start(std::move(options)));
}

}  // namespace mayfly::benchmarks

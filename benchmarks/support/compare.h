// Every figure is a ratio within one run. The two sides take turns, so that drift in the machine touches both alike.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <benchmark/benchmark.h>
#include <mayfly/mayfly.hpp>

namespace mayfly::benchmarks {

using Work = std::function<void()>;

double mean_microseconds(const Work& work, int times);
double quantile(std::vector<double> values, double fraction);

/// Times turns of about 2 ms each, and reports medians: `subject_us`, `baseline_us`, and `ratio` of the first to the
/// second. `p99_us` is the subject's slow end, by turns. `before_turn` is not timed.
void compare(benchmark::State& state, const Work& subject, const Work& baseline, const Work& before_turn = [] {});

/// One KVM_RUN of a guest that exits at once.
void bare_exit();
/// Forks, and waits for a child that exits at once.
void fork_and_wait();
/// A bare exit, or on the process backend a fork.
Work yardstick();

template <class T>
T must(Result<T> result) {
  if (!result) throw std::runtime_error(result.error().message);
  return std::move(result).value();
}

/// Starts one of the guests that mayfly_add_guest built.
Snapshot start(const std::string& guest, Options options = {});

}  // namespace mayfly::benchmarks

#pragma once

#include <algorithm>
#include <chrono>
#include <vector>

namespace mayfly::core {

/// Repeats the work for a tenth of a second, and at least often enough to warm it up.
template <class Work>
double median_microseconds(Work work) {
  using namespace std::chrono;
  std::vector<double> times;
  for (const auto end = steady_clock::now() + 100ms; times.size() < 20 || steady_clock::now() < end;) {
    const auto start = steady_clock::now();
    work();
    times.push_back(duration<double, std::micro>(steady_clock::now() - start).count());
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace mayfly::core

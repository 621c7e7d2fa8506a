#pragma once

#include <fstream>
#include <initializer_list>
#include <string>

#include <benchmark/benchmark.h>

namespace mayfly::benchmarks {

/// The memory in use when it was made.
class MemoryInUse {
 public:
  /// `private_kib` is this process's own growth. `system_kib` adds the kernel's and that of guests' processes, and so
  /// needs a quiet machine.
  void report_growth(benchmark::State& state, double items) const {
    const MemoryInUse now;
    state.counters["private_kib"] = (now.private_ - private_) / items;
    state.counters["system_kib"] = (now.system_ - system_) / items;
  }

 private:
  static double kibibytes(const char* file, std::initializer_list<std::string> fields) {
    double sum = 0;
    std::ifstream lines(file);
    for (std::string line; getline(lines, line);)
      for (const std::string& field : fields)
        if (line.starts_with(field + ":")) sum += std::stod(line.substr(field.size() + 1));
    return sum;
  }

  double private_ = kibibytes("/proc/self/smaps_rollup", {"Private_Dirty"});
  double system_ = kibibytes("/proc/meminfo", {"MemTotal"}) -
                   kibibytes("/proc/meminfo", {"MemFree", "Cached", "Buffers"}) + kibibytes("/proc/meminfo", {"Shmem"});
};

}  // namespace mayfly::benchmarks

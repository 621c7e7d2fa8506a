// Real programs' run time in Mayfly, in Mayfly without Segue and in Wasmtime, each over that of clang -O3
// -march=native. benchmarks/wasm/prepare builds them.
//
//   wasm_benchmark [--compile-only] [PROGRAM]...
#include <malloc.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>

#include "base/file.h"
#include "support/compare.h"
#include "wasm/module.h"
#include "wasmtime.h"

namespace mayfly::benchmarks {
namespace {

namespace fs = std::filesystem;
using core::formatted;

constexpr const char* folder = MAYFLY_BUILD_DIR "/benchmarks/wasm";
constexpr int rounds = 11;

/// Time over native for each of the three; then native time in ms, and KiB of code with and without Segue.
using Row = std::array<double, 6>;

void print(const std::string& name, const Row& row) {
  std::cout << formatted("{:<10}{:>9.3f}{:>10.3f}{:>10.3f}{:>11.1f}{:>10.1f}{:>10.1f}\n", name, row[0], row[1], row[2],
                         row[3], row[4], row[5])
            << std::flush;
}

std::vector<std::byte> wasm_of(const std::string& name) {
  const fs::path file = fs::path(folder) / (name + ".wasm");
  return core::about_file(file, [&] { return core::read_file(file, "the program", core::wasm::most_wasm_bytes); });
}

double code_kib(std::span<const std::byte> wasm, bool segue) {
  const auto module = core::wasm::Module::compile(wasm, {.segue = segue});
  std::size_t bytes = 0;
  for (const auto& segment : module->image().segments())
    if (segment.access == core::Access::read_execute) bytes += segment.contents.size();
  return static_cast<double>(bytes) / 1024;
}

Run prepare_natively(const std::string& name) {
  const fs::path library = fs::path(folder) / (name + ".so");
  reinterpret_cast<void (*)()>(find_function(library, "prepare"))();
  return reinterpret_cast<std::uint32_t (*)()>(find_function(library, "run"));
}

Run prepare_in_mayfly(std::span<const std::byte> wasm, bool segue) {
  const wasm::Tenant tenant = must(must(must(wasm::Module::load(wasm, {.segue = segue})).start()).instantiate());
  must(tenant.call_with("prepare", {}));
  return [tenant] { return static_cast<std::uint32_t>(must(tenant.call_with("run", {})).at(0).bits[0]); };
}

Row measure(const std::string& name) {
  const auto wasm = wasm_of(name);
  const Run native = prepare_natively(name);
  const std::uint32_t checksum = native();
  const auto milliseconds = [&](const Run& run) {
    return mean_microseconds(
               [&] {
                 if (run() != checksum) throw std::runtime_error("a checksum differs from the native one");
               },
               1) /
           1000;
  };

  const std::array engines{prepare_in_mayfly(wasm, true), prepare_in_mayfly(wasm, false),
                           prepare_in_wasmtime(fs::path(folder) / "libwasmtime.so", wasm)};
  for (const Run& engine : engines) milliseconds(engine);  // touches its memory
  std::array<std::vector<double>, 4> samples;
  for (int round = 0; round < rounds; ++round) {
    samples[3].push_back(milliseconds(native));
    for (std::size_t i = 0; i < engines.size(); ++i) samples[i].push_back(milliseconds(engines[i]) / samples[3].back());
  }
  Row row{0, 0, 0, 0, code_kib(wasm, true), code_kib(wasm, false)};
  std::ranges::transform(samples, row.begin(), [](const auto& values) { return quantile(values, 0.5); });
  return row;
}

std::vector<std::string> all_programs() {
  std::vector<std::string> names;
  std::error_code absent;
  for (const fs::path& file : fs::directory_iterator(folder, absent))
    if (file.extension() == ".wasm") names.push_back(file.stem());
  if (names.empty()) throw std::runtime_error("there are no programs; run benchmarks/wasm/prepare");
  std::ranges::sort(names);
  return names;
}

void report(const std::vector<std::string>& names) {
  // Wasm's heap never shrinks. If the native one did, each of its runs would pay for page faults.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, INT32_MAX);

  std::cout << formatted("{:<10}{:>29}{:>11}{:>20}\n", "", "time over clang -O3 -march=native", "", "code, KiB")
            << formatted("{:<10}{:>9}{:>10}{:>10}{:>11}{:>10}{:>10}\n", "", "Mayfly", "no Segue", "Wasmtime",
                         "native, ms", "Mayfly", "no Segue");
  Row means{1, 1, 1, 1, 1, 1};
  for (const std::string& name : names) {
    const Row row = measure(name);
    print(name, row);
    for (std::size_t i = 0; i < row.size(); ++i) means[i] *= std::pow(row[i], 1 / static_cast<double>(names.size()));
  }
  print("geo. mean", means);
}

}  // namespace
}  // namespace mayfly::benchmarks

int main(int argc, char** argv) try {
  using namespace mayfly::benchmarks;
  setenv("MAYFLY_CACHE", MAYFLY_BUILD_DIR "/benchmarks/cache", 1);
  std::vector<std::string> names(argv + 1, argv + argc);
  const bool compiles_only = std::erase(names, "--compile-only") > 0;
  if (names.empty()) names = all_programs();
  if (!compiles_only) {
    report(names);
    return EXIT_SUCCESS;
  }
  for (const std::string& name : names)
    for (const bool segue : {true, false}) code_kib(wasm_of(name), segue);
} catch (const std::exception& error) {
  std::cerr << "wasm_benchmark: " << error.what() << '\n';
  return EXIT_FAILURE;
}

// What mayfly-cc adds to the compilation of a file with no annotation.
#include <cstdlib>

#include "support/compare.h"

using namespace mayfly::benchmarks;

namespace {

Work compiling(const std::string& compiler, const std::string& arguments) {
  return [command = "cd '" MAYFLY_SOURCE_DIR "' && '" + compiler + "' -Iinclude -Isrc -Iguest/abi " + arguments +
                    " -c -o '" MAYFLY_BUILD_DIR "/benchmarks/build_time.o'"] {
    // NOLINTNEXTLINE(bugprone-command-processor): the command is ours
    if (std::system(command.c_str()) != 0) throw std::runtime_error("failed: " + command);
  };
}

void build_over_clang(benchmark::State& state, const std::string& file) {
  const std::string arguments = file + " -O" + std::to_string(state.range(0)) + (state.range(1) ? " -g" : "");
  compare(state, compiling(MAYFLY_BUILD_DIR "/bin/mayfly-cc", arguments), compiling(MAYFLY_CLANG, arguments));
}

void at_each_level(benchmark::internal::Benchmark* family) {
  family->ArgNames({"O", "g"})->ArgsProduct({{0, 2}, {0, 1}})->Iterations(7);
}
BENCHMARK_CAPTURE(build_over_clang, c, "benchmarks/guests/workload.c")->Apply(at_each_level);
BENCHMARK_CAPTURE(build_over_clang, cxx, "-std=c++23 src/syscall/rules.cpp")->Apply(at_each_level);

}  // namespace

// What a permitted syscall costs, over a bare exit plus the same syscall made natively.
#include <filesystem>
#include <fstream>

#include "guests/syscall_steps.h"
#include "support/compare.h"

using namespace mayfly;
using namespace mayfly::benchmarks;
using namespace syscall_steps;

namespace {

constexpr int steps_a_call = 20;

/// A new working directory, with a file some way below it.
struct Files {
  Files() {
    std::string name = std::filesystem::temp_directory_path() / "mayfly-XXXXXX";
    if (!mkdtemp(name.data())) throw std::runtime_error("cannot make a scratch directory");
    std::filesystem::current_path(root = name);
    std::filesystem::create_directories("srv/www/site");
    path = root / "srv/www/site/file";
    std::ofstream(path) << std::string(1 << 20, 'x');
  }
  Files(const Files&) = delete;
  ~Files() {
    std::error_code ignored;
    remove_all(root, ignored);
  }

  std::filesystem::path root;
  std::string path;
};

void count_exits(benchmark::State& state, const Work& work) {
  const std::uint64_t before = counters().exits;
  work();
  state.counters["exits"] = static_cast<double>(counters().exits - before);
}

// The times are those of a call that takes the step 20 times.
void permitted_syscall(benchmark::State& state) {
  static const Files files;
  static Fixture fixture(files.path.c_str());
  const Step& step = steps.at(state.range());
  const Policy policy{.allow = {"write:" + files.root.string(), "syscall:socketpair"}};
  const Instance guest = must(start("syscall_steps", {.policy = policy}).instantiate());
  const auto natively = [&] {
    bare_exit();  // for the call itself
    for (int round = 0; round < steps_a_call; ++round) {
      for (int exit = 0; exit < step.syscalls; ++exit) bare_exit();
      step.run(fixture);
    }
  };
  state.SetLabel(step.name);
  compare(state, [&] { must(guest.call("repeat", files.path, state.range(), steps_a_call)); }, natively);
}
BENCHMARK(permitted_syscall)->DenseRange(0, steps.size() - 1);

void reading_the_clock_over_native(benchmark::State& state) {
  constexpr long times = 100'000;
  const Work in_guest = [guest = start("syscall_steps")] { must(guest.call("read_clock", +times)); };
  compare(state, in_guest, [] { read_clock(times); });
  count_exits(state, in_guest);
}
BENCHMARK(reading_the_clock_over_native);

void growing_the_heap_by_mib_over_native(benchmark::State& state) {
  const long bytes = state.range() << 20;
  const Work in_guest = [bytes, guest = start("syscall_steps")] { must(guest.call("grow_heap", bytes)); };
  compare(state, in_guest, [bytes] { grow_heap(bytes); });
  count_exits(state, in_guest);
}
BENCHMARK(growing_the_heap_by_mib_over_native)->Arg(1)->Arg(16)->Arg(128);

}  // namespace

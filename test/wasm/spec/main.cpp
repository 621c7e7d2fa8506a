// Runs WebAssembly's test scripts, with their code in a real guest.
//
//   spec_runner [--only-refusals | --only-execution] FOLDER_OR_SCRIPT...
#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <iostream>
#include <map>
#include <mutex>
#include <thread>

#include "base/failure.h"
#include "run.h"
#include "support/cache.h"

namespace mayfly::test::spec {
namespace {

namespace fs = std::filesystem;

class Report {
 public:
  void add(const fs::path& script, const Tally& tally) {
    constexpr std::size_t most_shown = 10;
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = 0; i < std::min(tally.failures.size(), most_shown); ++i)
      std::cout << script.native() << ':' << tally.failures[i] << '\n';
    if (tally.failures.size() > most_shown)
      std::cout << script.native() << ": and " << tally.failures.size() - most_shown << " more\n";
    std::cout.flush();
    for (Counts* counts : {&total_, &by_folder_[script.parent_path()]}) {
      ++counts->scripts;
      counts->passed += tally.passed;
      counts->failed += tally.failures.size();
      counts->skipped += tally.skipped;
    }
  }

  /// Gives the exit status.
  int conclude() const {
    for (const auto& [folder, counts] : by_folder_) counts.print(folder);
    total_.print("in all");
    return total_.scripts > 0 && total_.failed == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
  }

 private:
  struct Counts {
    std::size_t scripts = 0, passed = 0, failed = 0, skipped = 0;

    void print(const std::string& title) const {
      std::cout << core::formatted("{}: {} scripts, {} passed, {} failed, {} skipped (malformed text)\n", title,
                                   scripts, passed, failed, skipped);
    }
  };

  std::mutex mutex_;
  std::map<fs::path, Counts> by_folder_;
  Counts total_;
};

void add_scripts(const fs::path& path, std::vector<fs::path>& scripts) {
  if (!is_directory(path)) return scripts.push_back(path);
  for (const fs::path& file : fs::recursive_directory_iterator(path))
    if (file.extension() == ".wast") scripts.push_back(file);
}

int run_all(const std::vector<fs::path>& scripts, Stages stages, const fs::path& scratch) {
  const Script prelude(MAYFLY_SPEC_RUNNER_DIR "/spectest.wast", scratch / "prelude");
  Report report;
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < scripts.size(); i = next++) {
      const auto tally =
          core::guarded([&] { return run(prelude, Script(scripts[i], scratch / std::to_string(i)), stages); });
      report.add(scripts[i], tally ? *tally : Tally{.failures = {" " + tally.error().message}});
    }
  };
  std::vector<std::jthread> workers(std::max(std::thread::hardware_concurrency(), 1U));
  for (std::jthread& worker : workers) worker = std::jthread(work);
  workers.clear();
  return report.conclude();
}

int run_command(std::span<char*> arguments) {
  Stages stages;
  std::vector<fs::path> scripts;
  for (const std::string_view argument : arguments) {
    if (argument == "--only-refusals") {
      stages = {.execution = false};
    } else if (argument == "--only-execution") {
      stages = {.refusals = false};
    } else {
      add_scripts(argument, scripts);
    }
  }
  std::ranges::sort(scripts);

  use_test_cache();
  std::string scratch = fs::temp_directory_path() / "mayfly-spec-XXXXXX";
  if (!mkdtemp(scratch.data())) core::fail_system("make a scratch folder");
  const auto status = core::guarded([&] { return run_all(scripts, stages, scratch); });
  fs::remove_all(scratch);
  if (!status) throw core::Failure(status.error());
  return *status;
}

}  // namespace
}  // namespace mayfly::test::spec

int main(int argc, char** argv) {
  try {
    return mayfly::test::spec::run_command({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "spec_runner: " << error.what() << '\n';
    return EXIT_FAILURE;
  }
}

#include <fcntl.h>
#include <sys/resource.h>

#include <fstream>
#include <set>

#include "base/cgroup.h"
#include "support/guests.h"
#include "support/process.h"

using namespace mayfly;
using namespace mayfly::test;
using namespace std::chrono_literals;

namespace {

/// Lowers one of the process's limits while it lives.
class Lowered {
 public:
  Lowered(__rlimit_resource resource, rlim_t limit) : resource_(resource) {
    getrlimit(resource_, &before_);
    const rlimit lowered{limit, before_.rlim_max};
    setrlimit(resource_, &lowered);
  }
  Lowered(const Lowered&) = delete;
  Lowered& operator=(const Lowered&) = delete;
  ~Lowered() { setrlimit(resource_, &before_); }

 private:
  __rlimit_resource resource_;
  rlimit before_{};
};

std::set<int> descriptors_that_survive_exec() {
  std::set<int> found;
  for (int descriptor = 0; descriptor < 1024; ++descriptor)
    if (fcntl(descriptor, F_GETFD) == 0) found.insert(descriptor);
  return found;
}

const auto inheritable_at_start = descriptors_that_survive_exec();  // NOLINT(bugprone-throwing-static-initialization)

std::size_t address_space_in_use() {
  std::size_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages;
  return pages * 4096;
}

}  // namespace

TEST_CASE("calls and their limits work on both sides of a fork") {
  const Snapshot guest = start("faults");
  auto works = [&] {
    CHECK(value_of(guest.call<int>("answer")) == 42);
    error_of(guest.call({.cpu_time = 5ms}, "spin"), Status::timeout);
  };
  works();
  in_child([&] {
    works();
    in_child(works);
  });
  works();
}

TEST_CASE("a forked child is told once that kept state stayed behind") {
  const Snapshot guest = start("values");
  const Instance used = value_of(guest.instantiate());
  const Instance unused = value_of(guest.instantiate());
  CHECK(value_of(used.call<int>("count")) == 1);
  in_child([&] {
    error_of(used.call<int>("count"), Status::state_lost, "forked");
    CHECK(value_of(used.call<int>("count")) == 1);
    CHECK(value_of(unused.call<int>("count")) == 1);
  });
  CHECK(value_of(used.call<int>("count")) == 3);
}

TEST_CASE("a fork while other threads make calls gives a working child") {
  const Snapshot guest = start("values");
  const Instance instance = value_of(guest.instantiate());
  const std::jthread caller([&](const std::stop_token& stop) {
    while (!stop.stop_requested()) (void)(guest.call("nothing") && instance.call("nothing"));
  });
  for (int i = 0; i < 10; ++i)
    in_child([&] {
      CHECK(value_of(guest.call<int>("add", i, 1)) == i + 1);
      (void)instance.call("nothing");
      CHECK(value_of(instance.call<int>("add", i, 1)) == i + 1);
    });
}

TEST_CASE("no descriptor leaks across exec") {
  error_of(start("faults").call({.timeout = 5ms}, "nap", 1'000'000), Status::timeout);
  CHECK(descriptors_that_survive_exec() == inheritable_at_start);
}

TEST_CASE("running out of descriptors at any step names the cause, and leaks nothing") {
  in_child([] {
    const Image image = value_of(Image::load(guest_path("values")));
    const Instance holder = value_of(value_of(image.start()).instantiate());
    value_of(holder.call("nothing"));
    const Options needing_a_new_shell{.limits = {.memory_bytes = 20ULL << 30}};
    int failures = 0;
    for (rlim_t limit = 0;; ++limit, ++failures) {
      const auto descriptors = open_descriptors();
      const Usage before = usage();
      const auto guest = (Lowered(RLIMIT_NOFILE, limit), image.start(needing_a_new_shell));
      if (guest) break;
      error_of(guest, Status::system_error, "Too many open files");
      if (usage().shells > before.shells) continue;  // a whole shell, which the pool keeps
      CHECK(open_descriptors() == descriptors);
      CHECK(usage().memory_bytes == before.memory_bytes);
    }
    CHECK(failures > 3);
  });
}

TEST_CASE("an instance keeps its state when there is no descriptor for its snapshot") {
  const Instance instance = value_of(start("values").instantiate());
  CHECK(value_of(instance.call<int>("count")) == 1);
  const auto saved = (Lowered(RLIMIT_NOFILE, 0), instance.snapshot());
  error_of(saved, Status::system_error, "Too many open files");
  CHECK(value_of(instance.call<int>("count")) == 3);
}

TEST_CASE("running out of address space names the cause, and the next call works") {
  in_child([] {
    const Image image = value_of(Image::load(guest_path("values")));
    const Options options{.limits = {.memory_bytes = 30ULL << 30}};
    const Snapshot other = value_of(image.start());
    const auto descriptors = open_descriptors();
    const auto guest = (Lowered(RLIMIT_AS, address_space_in_use() + (1 << 30)), image.start(options));
    error_of(guest, Status::system_error, "address space for a guest's memory: Cannot allocate memory");
    CHECK(open_descriptors() == descriptors);
    CHECK(value_of(value_of(image.start(options)).call<int>("add", 1, 2)) == 3);
  });
}

TEST_CASE("the memory budget follows the tightest cgroup limit") {
  const auto root = std::filesystem::temp_directory_path() / ("mayfly-cgroup-" + std::to_string(getpid()));
  auto write = [&](const char* file, const char* text) {
    create_directories((root / file).parent_path());
    std::ofstream(root / file) << text;
  };
  write("proc/self/cgroup", "0::/a/b\n");
  write("sys/fs/cgroup/a/b/memory.max", "max\n");
  CHECK(core::cgroup_memory_limit(root) == SIZE_MAX);
  write("sys/fs/cgroup/a/memory.max", "2000\n");
  CHECK(core::cgroup_memory_limit(root) == 2000);
  write("proc/self/cgroup", "4:memory:/c\n0::/a/b\n");
  write("sys/fs/cgroup/memory/c/memory.limit_in_bytes", "1000\n");
  CHECK(core::cgroup_memory_limit(root) == 1000);
  remove_all(root);
}

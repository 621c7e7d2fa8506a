#include "wasm/cache.h"

#include <sys/stat.h>

#include <atomic>

#include "support/guests.h"
#include "support/process.h"
#include "wasm/compiler.h"
#include "workshop.h"

namespace mayfly::test {
namespace {

namespace fs = std::filesystem;
using core::wasm::Cache;
using wasm::Module;

void load(int answer, const wasm::CompileOptions& options = {}) {
  value_of(Module::load(module_that_answers(answer), options));
}

void age_entries(const Workshop& workshop) {
  for (const fs::path& entry : workshop.cache_entries())
    last_write_time(entry, last_write_time(entry) - std::chrono::hours(1));
}

}  // namespace

TEST_CASE("a module is compiled once for each content, set of options and compiler") {
  const Workshop workshop;
  for (int round = 0; round < 2; ++round) {
    load(1);
    load(2);
    load(1, {.segue = false});
    load(1, {.cpu = "x86-64-v2"});
    load(1, {.memory_bytes = 1 << 30});  // a limit changes no output
    CHECK(workshop.compilations() == 4);
  }
  workshop.replace_compiler(R"(exec "$REAL" "$@" # a later version)");
  load(1);
  CHECK(workshop.compilations() == 5);
}

TEST_CASE("a damaged entry is rebuilt") {
  const Workshop workshop;
  load(1);
  const fs::path entry = workshop.cache_entries().at(0);
  const std::string good = contents_of(entry);
  std::vector<std::string> damaged{"", good.substr(0, good.size() / 2), good + "x", std::string(good.size(), '\0')};
  for (const std::size_t place : {std::size_t{30}, good.size() / 2, good.size() - 20, good.size() - 1})
    damaged.emplace_back(good)[place] ^= 1;

  for (const std::string& contents : damaged) {
    write_file(entry, contents);
    const std::size_t before = workshop.compilations();
    load(1);
    load(1);
    CHECK(workshop.compilations() == before + 1);
  }
}

TEST_CASE("an entry for other Wasm is no hit, even under the right name") {
  const Workshop workshop;
  load(1);
  load(2);
  const auto entries = workshop.cache_entries();
  copy_file(entries.at(0), entries.at(1), fs::copy_options::overwrite_existing);
  load(1);
  load(2);
  CHECK(workshop.compilations() == 3);
}

TEST_CASE("the cache is private, and one that others can write is neither read nor written") {
  const Workshop workshop;
  in_child([] {
    umask(0);
    load(1);
  });
  CHECK(status(workshop.cache()).permissions() == fs::perms::owner_all);
  CHECK(status(workshop.cache_entries().at(0)).permissions() == (fs::perms::owner_read | fs::perms::owner_write));

  const fs::perms opening = GENERATE(fs::perms::group_write, fs::perms::others_write);
  permissions(workshop.cache(), opening, fs::perm_options::add);
  load(1);
  load(2);
  CHECK(workshop.compilations() == 3);
  CHECK(workshop.cache_entries().size() == 1);
  CHECK_THAT(Cache().trouble(), Catch::Contains("other users can write there"));
}

TEST_CASE("an unusable folder only means that nothing is cached") {
  const Workshop workshop;
  write_file(workshop.cache(), "a file");
  load(1);
  load(1);
  CHECK(workshop.compilations() == 2);
}

TEST_CASE("without MAYFLY_CACHE, the cache follows XDG_CACHE_HOME and then HOME") {
  const Workshop workshop;
  in_child([&] {
    unsetenv("MAYFLY_CACHE");
    setenv("HOME", (workshop / "home").c_str(), 1);
    for (const std::string& caches : {(workshop / "caches").native(), std::string("relative")}) {
      setenv("XDG_CACHE_HOME", caches.c_str(), 1);
      load(1);
    }
  });
  CHECK_FALSE(is_empty(workshop / "caches/mayfly"));
  CHECK_FALSE(is_empty(workshop / "home/.cache/mayfly"));
}

TEST_CASE("a full cache drops what was used longest ago, and only its own files") {
  const Workshop workshop;
  const Bytes wasm = module_that_answers(1);
  const Bytes compiled = core::wasm::Compiler({}).compile(wasm);
  const Cache cache(workshop.cache(), compiled.size() * 5 / 2);
  write_file(workshop.cache() / "notes", std::string(compiled.size() * 3, 'x'));
  for (const char* compiler : {"first", "second"}) {
    cache.store({compiler, wasm}, compiled);
    age_entries(workshop);
  }
  CHECK(cache.find({"first", wasm}) == compiled);
  cache.store({"third", wasm}, compiled);

  CHECK(cache.find({"first", wasm}));
  CHECK_FALSE(cache.find({"second", wasm}));
  CHECK(cache.find({"third", wasm}));
  CHECK(exists(workshop.cache() / "notes"));
  CHECK(workshop.cache_entries().size() == 3);
}

TEST_CASE("MAYFLY_CACHE_MIB sets the cache's size") {
  const Workshop workshop;
  in_child([] {
    setenv("MAYFLY_CACHE_MIB", "0", 1);
    load(1);
    setenv("MAYFLY_CACHE_MIB", "lots", 1);
    error_of(Module::load(module_that_answers(1)), Status::bad_argument, "MAYFLY_CACHE_MIB is 'lots'");
  });
  CHECK(workshop.cache_entries().empty());
}

TEST_CASE("a reader never sees an entry that another is writing") {
  const Workshop workshop;
  const Bytes wasm = module_that_answers(1);
  const Bytes compiled = core::wasm::Compiler({}).compile(wasm);
  std::atomic<int> misses = 0;
  const auto store_and_find = [&] {
    for (int i = 0; i < 100; ++i) {
      Cache().store({"compiler", wasm}, compiled);
      misses += Cache().find({"compiler", wasm}) != compiled;
    }
  };
  std::vector<std::jthread> threads(3);
  for (std::jthread& thread : threads) thread = std::jthread(store_and_find);
  threads.clear();
  CHECK(misses == 0);
  CHECK(workshop.cache_entries().size() == 1);
}

}  // namespace mayfly::test

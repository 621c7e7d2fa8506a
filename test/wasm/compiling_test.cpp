#include <fcntl.h>
#include <sys/mman.h>

#include <csignal>

#include <mayfly/wasm.hpp>

#include "base/descriptor.h"
#include "base/mapping.h"
#include "base/text.h"
#include "support/guests.h"
#include "support/process.h"
#include "wasm/compiler.h"
#include "workshop.h"

namespace mayfly::test {
namespace {

using namespace std::chrono_literals;
using wasm::Module;

Result<Module> load_text(std::string_view text) { return Module::load(std::as_bytes(std::span(text))); }

constexpr const char* hangs = "echo $$ >pid.new; mv pid.new pid; exec sleep 1000";

/// A zombie has ended, whenever init gets round to it.
bool has_ended(const Workshop& workshop) {
  const std::string status = contents_of("/proc/" + std::to_string(std::stoi(contents_of(workshop / "pid"))) + "/stat");
  return status.empty() || status.contains(") Z ");
}

}  // namespace

TEST_CASE("what is plainly not binary Wasm is refused by name, and starts no compiler") {
  const Workshop workshop;
  error_of(load_text(""), Status::bad_image, "is empty");
  error_of(load_text("hello"), Status::bad_image, "is not Wasm");
  error_of(load_text("(module)"), Status::bad_image, "wat2wasm");
  error_of(load_text("\xef\xbb\xbf\r\n;; a comment\r\n(module)"), Status::bad_image, "wat2wasm");
  error_of(Module::load(guest_path("absent.wasm")), Status::bad_image, "absent.wasm: cannot open the module: No such");
  error_of(Module::load(std::filesystem::path("/dev/zero")), Status::bad_image, "not a regular file");
  error_of(Module::load(std::filesystem::path(MAYFLY_WAT2WASM)), Status::bad_image, "ELF");
  CHECK(workshop.compilations() == 0);
}

TEST_CASE("an oversized module is refused without being read") {
  const Workshop workshop;
  const core::Mapping unreadable(core::wasm::most_wasm_bytes + 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, "pages");
  error_of(Module::load(unreadable.bytes()), Status::bad_image, "larger than the limit of 256 MiB");
  write_file(workshop / "huge.wasm", "");
  resize_file(workshop / "huge.wasm", 1ULL << 40);
  error_of(Module::load(workshop / "huge.wasm"), Status::bad_image, "larger than the limit of 256 MiB");
}

TEST_CASE("a truncated or invalid module is refused in the compiler's words") {
  const Bytes whole = module_that_answers(1);
  for (const std::size_t size : {std::size_t{6}, std::size_t{12}, whole.size() - 1})
    CHECK_FALSE(error_of(Module::load(std::span(whole).first(size)), Status::bad_image).message.empty());
  error_of(Module::load(assemble("(func (result i32) (i64.const 0))")), Status::bad_image, "type mismatch");
  error_of(Module::load(whole, {.cpu = "abacus"}), Status::bad_image, "abacus");
}

TEST_CASE("a compiler that passes its time limit is ended") {
  const Workshop workshop;
  workshop.replace_compiler(hangs);
  error_of(Module::load(module_that_answers(1), {.timeout = 300ms}), Status::timeout, "time limit of 300 ms");
  if (exists(workshop / "pid")) CHECK(has_ended(workshop));
}

TEST_CASE("a compiler that passes its memory limit says so, whether or not it could start") {
  const Workshop workshop;
  Bytes wasm = module_that_answers(1);
  for (const std::size_t mib : {1, 16}) {
    error_of(Module::load(wasm, {.memory_bytes = mib << 20}), Status::out_of_memory,
             core::formatted("memory limit of {} MiB", mib));
  }
  value_of(Module::load(wasm, {.memory_bytes = 256 << 20}));

  for (const int byte : {0, 0x80, 0x80, 0x80, 0x40})
    wasm.push_back(static_cast<std::byte>(byte));  // a custom section of 128 MiB
  wasm.resize(wasm.size() + (128 << 20));
  error_of(Module::load(wasm, {.memory_bytes = 256 << 20}), Status::out_of_memory, "memory limit of 256 MiB");
}

TEST_CASE("a compiler may be given no limits") {
  const Workshop workshop;
  value_of(Module::load(module_that_answers(1), {.timeout = forever, .memory_bytes = SIZE_MAX}));
}

TEST_CASE("a compiler that fails strangely gives an error, and nothing is cached") {
  const Workshop workshop;
  const auto load_with = [&](const std::string& script) {
    workshop.replace_compiler(script);
    return Module::load(module_that_answers(1));
  };
  error_of(load_with("echo dying >&2; kill -KILL $$"), Status::system_error, "ended with SIGKILL: dying");
  error_of(load_with("exit 3"), Status::system_error, "ended with status 3");
  error_of(load_with(R"(printf 'a\033[2J\nb\n' >&2; exit 1)"), Status::bad_image, R"(a\x1b[2J b)");
  error_of(load_with("echo nonsense"), Status::bad_image, "not an ELF file");
  CHECK(workshop.cache_entries().empty());

  write_file(workshop / "compiler", "no program");
  error_of(Module::load(module_that_answers(1)), Status::system_error, "cannot start the Wasm compiler: Exec format");
  remove(workshop / "compiler");
  error_of(Module::load(module_that_answers(1)), Status::unavailable, "which MAYFLY_WASM_COMPILER names");
}

TEST_CASE("the compiler has none of the host's descriptors or variables") {
  const Workshop workshop;
  const core::Descriptor inheritable(open("/dev/zero", O_RDONLY));
  workshop.replace_compiler(R"(ls -l /proc/$$/fd >descriptors; cat /proc/$$/environ >variables; exec "$REAL" "$@")");
  value_of(Module::load(module_that_answers(1)));
  CHECK_THAT(contents_of(workshop / "descriptors"),
             Catch::Contains("mayfly-wasm-input") && !Catch::Contains("/dev/zero"));
  CHECK(exists(workshop / "variables"));
  CHECK(contents_of(workshop / "variables").empty());
}

TEST_CASE("compiling gives the host no SIGCHLD and no child, and leaks no descriptor") {
  const Workshop workshop;
  in_child([] {
    sigset_t signals{};
    sigaddset(&signals, SIGCHLD);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    const auto descriptors = open_descriptors();
    value_of(Module::load(module_that_answers(1)));
    sigpending(&signals);
    CHECK_FALSE(sigismember(&signals, SIGCHLD));
    CHECK(waitpid(-1, nullptr, WNOHANG | __WALL) == -1);
    CHECK(open_descriptors() == descriptors);
  });
}

TEST_CASE("a host that ignores SIGCHLD and has closed its standard input still hears the verdict") {
  const Workshop workshop;
  in_child([] {
    std::signal(SIGCHLD, SIG_IGN);
    close(STDIN_FILENO);
    value_of(Module::load(module_that_answers(1)));
    error_of(Module::load(assemble("(func (result i32))")), Status::bad_image, "type mismatch");
  });
}

TEST_CASE("the compiler dies with its host") {
  const Workshop workshop;
  workshop.replace_compiler(hangs);
  const Bytes wasm = module_that_answers(1);
  const pid_t host = fork();
  if (host == 0) _exit(Module::load(wasm).has_value());
  CHECK(eventually([&] { return exists(workshop / "pid"); }));
  CHECK_FALSE(has_ended(workshop));
  kill(host, SIGKILL);
  waitpid(host, nullptr, 0);
  CHECK(eventually([&] { return has_ended(workshop); }));
}

}  // namespace mayfly::test

#include "wasm/compiler.h"

#include <dlfcn.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <sstream>

#include "base/file.h"
#include "base/launch.h"
#include "base/memory_file.h"
#include "wasm.h"
#include "wasm/cpu.h"

namespace mayfly::core::wasm {
namespace {

namespace fs = std::filesystem;
using namespace std::string_view_literals;

constexpr const char* program_name = "mayfly-wasm";
constexpr std::size_t least_memory = 16 << 20;       // with much less, it dies before it can say why
constexpr std::size_t room_for_libraries = 1 << 30;  // addresses that LLVM's code and malloc's reserves take

/// The compiler in `folder`, which is relative to the file `neighbour`. That might lie just below /tmp, where anyone
/// could put a program, so a stranger's does not count.
std::optional<fs::path> compiler_near(const fs::path& neighbour, const char* folder) {
  std::error_code error;
  const fs::path real = fs::canonical(neighbour, error);
  fs::path program = fs::canonical(real.parent_path() / folder / program_name, error);
  struct stat theirs{};
  struct stat its{};
  if (stat(real.c_str(), &theirs) != 0 || stat(program.c_str(), &its) != 0) return std::nullopt;
  if (its.st_uid != 0 && its.st_uid != geteuid() && its.st_uid != theirs.st_uid) return std::nullopt;
  return program;
}

fs::path find_compiler() {
  if (const char* chosen = secure_getenv("MAYFLY_WASM_COMPILER"); chosen && *chosen) {
    if (access(chosen, X_OK) == 0) return fs::absolute(chosen);
    fail(Status::unavailable, "cannot run {}, which MAYFLY_WASM_COMPILER names: {}", printable(chosen),
         std::generic_category().message(errno));
  }
  if (Dl_info library{}; dladdr(reinterpret_cast<void*>(find_compiler), &library) != 0)
    if (const auto found = compiler_near(library.dli_fname, "mayfly")) return *found;
  if (const auto found = compiler_near("/proc/self/exe", MAYFLY_BIN_TO_PARTS)) return *found;

  const char* search_path = secure_getenv("PATH");
  std::istringstream folders(search_path ? search_path : "");
  for (std::string folder; std::getline(folders, folder, ':');)
    if (folder.starts_with('/'))
      if (const auto found = compiler_near(fs::path(folder) / "mayfly", MAYFLY_BIN_TO_PARTS)) return *found;
  fail(Status::unavailable,
       "cannot find the Wasm compiler, {}: install Mayfly with its compilers and put `mayfly` on PATH, or set "
       "MAYFLY_WASM_COMPILER to the program, or load what `mayfly compile -o` wrote",
       program_name);
}

/// The start of what the compiler wrote there, on one line.
std::string complaint_in(const Descriptor& file) {
  std::string text(2000, '\0');
  text.resize(check(pread(file.get(), text.data(), text.size(), 0), "read the Wasm compiler's message"));
  std::ranges::replace(text, '\n', ' ');
  text.erase(text.find_last_not_of(' ') + 1);
  const auto is_plain = [](char letter) { return letter >= ' ' && letter <= '~'; };
  return std::ranges::all_of(text, is_plain) ? text : printable(text);
}

[[noreturn]] void fail_for_memory(std::size_t limit) {
  fail(Status::out_of_memory, "compiling the module needs more than its memory limit of {}", size_text(limit));
}

}  // namespace

void require_wasm(std::span<const std::byte> wasm) {
  if (wasm.size() > most_wasm_bytes)
    fail(Status::bad_image, "the module is larger than the limit of {}", size_text(most_wasm_bytes));
  const std::string_view text(reinterpret_cast<const char*>(wasm.data()), wasm.size());
  if (text.starts_with("\0asm"sv)) return;
  if (text.empty()) fail(Status::bad_image, "the module is empty");
  if (text.starts_with("\177ELF")) fail(Status::bad_image, "the module is not Wasm, but machine code in an ELF file");
  const auto first = text.find_first_not_of(" \t\r\n\xef\xbb\xbf");  // blanks, and a byte order mark
  if (first != std::string_view::npos && "(;"sv.contains(text[first]))
    fail(Status::bad_image, "the module is in Wasm's text format; make it binary with wat2wasm");
  fail(Status::bad_image, R"(the module is not Wasm: it does not start with "\0asm")");
}

Compiler::Compiler(mayfly::wasm::CompileOptions options, CompileExtras extras)
    : options_(std::move(options)), extras_(std::move(extras)), program_(find_compiler()) {
  if (options_.cpu.contains('\0')) fail(Status::bad_argument, "there is no CPU named '{}'", printable(options_.cpu));
}

std::vector<std::string> Compiler::arguments() const {
  std::vector<std::string> words{program_name, "--cpu=" + options_.cpu};
  if (!options_.segue) words.emplace_back("--no-segue");
  for (const std::string& feature : extras_.disabled_features) words.push_back("--disable=" + feature);
  return words;
}

std::string Compiler::identity() const {
  struct stat file{};
  check(stat(program_.c_str(), &file), "examine the Wasm compiler");
  std::string text = formatted("{} {} {} {}.{} {}", MAYFLY_VERSION, MAYFLY_WASM_VERSION, file.st_size,
                               file.st_mtim.tv_sec, file.st_mtim.tv_nsec, program_.native());
  for (const std::string& word : arguments()) text += '\0' + word;
  return text + '\0' + cpu_identity();
}

std::vector<std::byte> Compiler::compile(std::span<const std::byte> wasm) const {
  require_wasm(wasm);
  if (options_.memory_bytes < least_memory) fail_for_memory(options_.memory_bytes);
  const Descriptor input = create_memory_file("mayfly-wasm-input", wasm.size());
  write_at(input, wasm, 0);
  const Descriptor output = create_memory_file("mayfly-wasm-output", 0);
  const Descriptor errors = create_memory_file("mayfly-wasm-errors", 0);

  const rlim_t memory = std::min(options_.memory_bytes, SIZE_MAX - room_for_libraries);
  Launch launch{.purpose = "the Wasm compiler",
                .path = program_,
                .arguments = arguments(),
                .descriptors = {input.get(), output.get(), errors.get()},
                .limits = {{RLIMIT_DATA, memory},
                           {RLIMIT_AS, memory + room_for_libraries},
                           {RLIMIT_FSIZE, most_compiled_bytes},
                           {RLIMIT_CORE, 0}}};
  if (extras_.progress_descriptor) {
    launch.arguments.emplace_back("--progress");
    launch.descriptors.push_back(*extras_.progress_descriptor);
  }

  const Ending ending = launch_and_wait(launch, options_.timeout);
  if (ending.timed_out)
    fail(Status::timeout, "compiling the module took longer than its time limit of {}",
         duration_text(options_.timeout));
  if (ending.wait_status != 0) explain(ending.wait_status, complaint_in(errors));
  return read_file(output, "the compiled module", most_compiled_bytes);
}

void Compiler::explain(int wait_status, const std::string& said) const {
  const bool gave_verdict = WIFEXITED(wait_status) && WEXITSTATUS(wait_status) == 1 && !said.empty();
  if (gave_verdict && said == "out of memory") fail_for_memory(options_.memory_bytes);
  if (gave_verdict) fail(Status::bad_image, "{}", said);

  const char* signal = WIFSIGNALED(wait_status) ? sigabbrev_np(WTERMSIG(wait_status)) : nullptr;
  fail(Status::system_error, "the Wasm compiler ended with {}{}{}",
       signal ? formatted("SIG{}", signal) : formatted("status {}", WEXITSTATUS(wait_status)), said.empty() ? "" : ": ",
       said);
}

}  // namespace mayfly::core::wasm

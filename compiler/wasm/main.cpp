// mayfly-wasm reads Wasm on standard input, and writes the compiled module that guest/abi/wasm.h describes on standard
// output. If it refuses the module, it says why in one line and exits with status 1. The library runs it.
#include <llvm/ADT/Sequence.h>
#include <llvm/ADT/StringExtras.h>
#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstring>
#include <mutex>

#include "wasm/backend.h"
#include "wasm/confine.h"
#include "wasm/linker.h"
#include "wasm/manifest.h"
#include "wasm/refusal.h"
#include "wasm/workers.h"

extern "C" const char build_id_note[];  // from build_id.ld

namespace mayfly::translator {
namespace {

struct Options {
  std::string cpu = "native";
  bool segue = true;
  std::vector<std::string> disabled;
  bool shows_progress = false;
  bool prints_identity = false;
};

Options parse_options(std::span<char*> arguments) {
  Options options;
  for (llvm::StringRef argument : arguments) {
    if (argument.consume_front("--cpu="))
      options.cpu = argument;
    else if (argument.consume_front("--disable="))
      options.disabled.emplace_back(argument);
    else if (argument == "--no-segue")
      options.segue = false;
    else if (argument == "--progress")
      options.shows_progress = true;
    else if (argument == "--identity")
      options.prints_identity = true;
    else
      refuse("unknown option '" + argument +
             "'; use [--cpu=NAME] [--no-segue] [--disable=FEATURE]... [--progress] [--identity] <WASM >COMPILED");
  }
  return options;
}

/// The linker's hash of this program, so that no cache outlives a change to it.
std::string build_id() {
  const auto* note = reinterpret_cast<const llvm::ELF::Elf64_Nhdr*>(build_id_note);
  return llvm::toHex(llvm::StringRef(build_id_note + sizeof *note + note->n_namesz, note->n_descsz), true);
}

/// Differs whenever the output might.
std::string identity(const Options& options, const Target& target) {
  return "mayfly-wasm " MAYFLY_VERSION " build=" + build_id() + " cpu=" + target.cpu +
         " features=" + llvm::join(target.features, ",") + " segue=" + (target.segue ? "on" : "off") +
         " disabled=" + llvm::join(options.disabled, ",") + "\n";
}

std::string read_input() {
  std::string wasm;
  for (std::array<char, 1 << 16> buffer;;) {
    const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
    if (count < 0) refuse(llvm::Twine("cannot read the module: ") + std::strerror(errno));
    if (count == 0) return wasm;
    require_within(limits::module_bytes, wasm.size() + count);
    wasm.append(buffer.data(), count);
  }
}

void write_output(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(STDOUT_FILENO, bytes.data(), bytes.size());
    if (count < 0) refuse(llvm::Twine("cannot write the compiled module: ") + std::strerror(errno));
    bytes.remove_prefix(count);
  }
}

/// A line on a terminal, for a module that is large enough to keep somebody waiting.
class Progress {
 public:
  Progress(bool is_wanted, const std::vector<Part>& parts) : is_shown_(is_wanted && parts.size() > 1) {
    for (const Part& part : parts) total_ += part.size;
    advance(0);
  }
  ~Progress() { draw(""); }

  void advance(std::size_t size) {
    const std::scoped_lock lock(mutex_);
    done_ += size;
    if (is_shown_) draw("Compiling Wasm: " + std::to_string(100 * done_ / total_) + "%");
  }

 private:
  void draw(const std::string& text) const {
    const std::string line = "\r\033[K" + text;
    if (is_shown_) std::ignore = write(progress_descriptor, line.data(), line.size());
  }

  bool is_shown_;
  std::mutex mutex_;
  std::size_t done_ = 0;
  std::size_t total_ = 0;
};

/// Returns an object for each part, and then the glue's.
std::vector<std::string> compile_objects(const Plan& plan, unsigned cores, bool shows_progress) {
  const std::vector<Part>& parts = plan.partition.parts;
  auto largest_first = llvm::to_vector(llvm::seq(parts.size()));
  llvm::sort(largest_first, [&](std::size_t a, std::size_t b) { return parts[a].size > parts[b].size; });

  Progress progress(shows_progress, parts);
  std::vector<std::string> objects(parts.size() + 1);
  std::atomic<std::size_t> started = 0;
  run_on_threads(std::min<std::size_t>(cores, parts.size()), [&] {
    std::size_t next = 0;
    while ((next = started++) < parts.size()) {
      const std::size_t index = largest_first[next];
      objects[index] = compile_part(plan, parts[index]);
      progress.advance(parts[index].size);
    }
    if (next == parts.size()) objects.back() = compile_glue(plan);
  });
  return objects;
}

[[noreturn]] void compile_input(const Options& options, const Target& target, unsigned cores) {
  const wabt::Features features = features_without(options.disabled);
  const std::string wasm = read_input();
  Source source;
  decode(wasm, features, source);
  const Plan plan{target, source.module, source.function_names};
  start_llvm();
  Linker linker(compile_objects(plan, cores, options.shows_progress), source.function_names);
  add_manifest(linker, plan, wasm);
  write_output(linker.finish());
  _exit(0);  // taking it all apart would only cost time
}

}  // namespace
}  // namespace mayfly::translator

int main(int count, char** arguments) {
  using namespace mayfly::translator;
  refuse_on_failures();
  const Options options = parse_options(std::span(arguments, count).subspan(1));
  const Target target = Target::resolve(options.cpu, options.segue);
  if (options.prints_identity) {
    write_output(identity(options, target));
    return 0;
  }
  const unsigned cores = usable_cores();
  confine();
  run_on_threads(1, [&] { compile_input(options, target, cores); });
}

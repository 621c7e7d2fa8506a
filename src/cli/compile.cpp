#include <fcntl.h>

#include "base/file.h"
#include "cli/commands.h"
#include "cli/wasm_file.h"
#include "wasm/cache.h"
#include "wasm/module.h"

namespace mayfly::cli {
namespace {

void write_file(const std::string& path, std::span<const std::byte> bytes) {
  const std::string writing = "write " + path;
  const core::Descriptor file(core::check(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666), writing));
  while (!bytes.empty()) bytes = bytes.subspan(core::check(write(file.get(), bytes.data(), bytes.size()), writing));
}

void compile_file(const CompileArguments& arguments) {
  const auto wasm = core::read_file(arguments.file, "the module", core::wasm::most_wasm_bytes);
  const wasm::CompileOptions options{.cpu = arguments.cpu.value_or(arguments.output ? "x86-64-v2" : "native"),
                                     .segue = !arguments.without_segue};
  if (!arguments.output) {
    if (const core::wasm::Cache cache; !cache.trouble().empty())
      core::fail(Status::unavailable, "{}; name an output with -o, or set MAYFLY_CACHE", cache.trouble());
    core::wasm::Module::compile(wasm, options, with_progress());
    return;
  }
  if (std::error_code absent; std::filesystem::equivalent(arguments.file, *arguments.output, absent))
    core::fail(Status::bad_argument, "the output would replace the module");
  write_file(*arguments.output, core::wasm::Compiler(options, with_progress()).compile(wasm));
}

}  // namespace

int compile(const CompileArguments& arguments) {
  const Result<> done = core::guarded([&] { core::about_file(arguments.file, [&] { compile_file(arguments); }); });
  return done ? 0 : explain(done.error());
}

}  // namespace mayfly::cli

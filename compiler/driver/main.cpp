// mayfly-cc and mayfly-c++: clang, with the plugin loaded and mayfly-ld in front of the linker.
#include <cstdlib>

#include <llvm/Support/raw_ostream.h>

#include "common/arguments.h"
#include "common/installation.h"

namespace mayfly::compiler {
namespace {

/// Hands mayfly-ld what concerns it, through the environment: a linker flag would make clang link when it should not.
/// Gives the arguments that are clang's.
Arguments take_own_options(const Arguments& given) {
  Arguments expanded = with_response_files_expanded(given);
  Arguments kept;
  std::string linker = "ld";
  std::string linker_path;
  std::string prefixes;
  llvm::StringRef previous;
  for (llvm::StringRef argument : expanded) {
    llvm::StringRef value = argument;
    if (argument == "-fvirtine-report") {
      setenv(report_variable, "1", 1);
    } else if (value.consume_front("--ld-path=")) {
      linker_path = value;
    } else {
      if (value.consume_front("-fuse-ld=") && !value.empty() && value != "ld")
        linker = (value.contains('/') ? "" : "ld.") + value.str();
      if (previous == "-B" || (argument.size() > 2 && value.consume_front("-B"))) prefixes += value.str() + ":";
      kept.emplace_back(argument);
    }
    previous = argument;
  }
  setenv(linker_variable, (linker_path.empty() ? linker : linker_path).c_str(), 1);
  setenv(prefixes_variable, prefixes.c_str(), 1);
  return kept.size() == expanded.size() ? given : kept;  // a response file may hold more than a command line can
}

[[noreturn]] void run(const Arguments& given) {
  std::filesystem::path parts = (executable_folder() / MAYFLY_BIN_TO_PARTS).lexically_normal();
  std::string plugin = parts / "plugin.so";
  Arguments command = {MAYFLY_LLVM_BIN "/" MAYFLY_CLANG};
  if (given.empty() || !given[0].starts_with("-cc1"))
    command.insert(command.end(), {"--start-no-unused-arguments", "-fplugin=" + plugin, "-fpass-plugin=" + plugin,
                                   "-D__MAYFLY__", "-isystem", parts / "include",
                                   "--ld-path=" + (parts / "mayfly-ld").string(), "--end-no-unused-arguments"});
  llvm::append_range(command, take_own_options(given));
  become(command);
}

}  // namespace
}  // namespace mayfly::compiler

int main(int argc, char** argv) try {
  mayfly::compiler::run({argv + 1, argv + argc});
} catch (const std::exception& error) {
  llvm::errs() << "mayfly-cc: error: " << error.what() << "\n";
  return EXIT_FAILURE;
}

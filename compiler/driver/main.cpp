// mayfly-cc and mayfly-c++: clang, with the plugin loaded and mayfly-ld in front of the linker.
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <vector>

#include <llvm/Support/Allocator.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Error.h>
#include <llvm/Support/raw_ostream.h>

#include "common/installation.h"

namespace mayfly::compiler {
namespace {

using Arguments = std::vector<std::string>;

/// Hands mayfly-ld what concerns it, through the environment: a linker flag would make clang link when it should not.
/// Gives the arguments that are clang's.
Arguments take_own_options(const Arguments& given) {
  llvm::SmallVector<const char*> expanded;
  for (const std::string& argument : given) expanded.push_back(argument.c_str());
  llvm::BumpPtrAllocator allocator;
  llvm::cl::ExpansionContext response_files(allocator, llvm::cl::TokenizeGNUCommandLine);
  llvm::consumeError(response_files.expandResponseFiles(expanded));  // clang will report it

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

int run(const Arguments& given) {
  std::filesystem::path parts = (executable_folder() / MAYFLY_BIN_TO_PARTS).lexically_normal();
  std::string plugin = parts / "plugin.so";
  Arguments command = {MAYFLY_LLVM_BIN "/" MAYFLY_CLANG};
  if (given.empty() || !given[0].starts_with("-cc1"))
    command.insert(command.end(), {"--start-no-unused-arguments", "-fplugin=" + plugin, "-fpass-plugin=" + plugin,
                                   "-D__MAYFLY__", "-isystem", parts / "include",
                                   "--ld-path=" + (parts / "mayfly-ld").string(), "--end-no-unused-arguments"});
  llvm::append_range(command, take_own_options(given));

  std::vector<char*> pointers;
  for (std::string& argument : command) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  execv(pointers[0], pointers.data());
  llvm::errs() << "mayfly-cc: error: cannot run " << command[0] << ": " << std::strerror(errno) << "\n";
  return EXIT_FAILURE;
}

}  // namespace
}  // namespace mayfly::compiler

int main(int argc, char** argv) { return mayfly::compiler::run({argv + 1, argv + argc}); }

// Command lines, as mayfly-cc and mayfly-ld both take them and pass them on.
#pragma once

#include <unistd.h>

#include <string>
#include <system_error>
#include <vector>

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/Error.h>

namespace mayfly::compiler {

using Arguments = std::vector<std::string>;

/// A file that cannot be read is left for the next program to report.
inline Arguments with_response_files_expanded(const Arguments& given) {
  llvm::SmallVector<const char*> arguments;
  for (const std::string& argument : given) arguments.push_back(argument.c_str());
  llvm::BumpPtrAllocator allocator;
  llvm::consumeError(
      llvm::cl::ExpansionContext(allocator, llvm::cl::TokenizeGNUCommandLine).expandResponseFiles(arguments));
  return {arguments.begin(), arguments.end()};
}

/// Replaces this process, or throws.
[[noreturn]] inline void become(Arguments command) {
  llvm::SmallVector<char*> pointers;
  for (std::string& argument : command) pointers.push_back(argument.data());
  pointers.push_back(nullptr);
  execv(pointers[0], pointers.data());
  throw std::system_error(errno, std::generic_category(), "cannot run " + command[0]);
}

}  // namespace mayfly::compiler

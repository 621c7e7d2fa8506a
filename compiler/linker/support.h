// Errors, scratch files and other programs.
#pragma once

#include <filesystem>
#include <stdexcept>
#include <string>
#include <vector>

#include <llvm/ADT/Twine.h>
#include <llvm/Support/Error.h>

#include "common/arguments.h"

namespace mayfly::compiler {

[[noreturn]] inline void fail(const llvm::Twine& message) { throw std::runtime_error(message.str()); }

template <class T>
T checked(llvm::Expected<T> value, const llvm::Twine& subject) {
  if (!value) fail(subject + ": " + llvm::toString(value.takeError()));
  return std::move(*value);
}

/// A folder for the files of one link, which goes when the link ends.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  /// A path that is not yet in use, and ends in `name`.
  std::string path(llvm::StringRef name);
  std::string write(llvm::StringRef name, llvm::StringRef bytes);

  /// Puts the arguments in a file, and gives the one argument that stands for them.
  std::string response_file(const Arguments& arguments);

  /// Runs a program, and gives whether it succeeded. If `output` is given, it receives what the program printed.
  bool run(const Arguments& command, std::string* output = nullptr);

 private:
  std::filesystem::path folder_;
  int files_ = 0;
};

std::string read_file(const std::string& path);

/// Splits text into words, as a shell would.
Arguments split_words(llvm::StringRef text);

}  // namespace mayfly::compiler

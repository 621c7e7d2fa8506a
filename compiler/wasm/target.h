#pragma once

#include <string>
#include <vector>

namespace mayfly::translator {

/// What code is generated for.
struct Target {
  std::string cpu;                    ///< that it is tuned for
  std::vector<std::string> features;  ///< all that it may use beyond x86-64, by LLVM's names
  bool segue = true;

  /// `cpu` is "native", or a name that clang's -march takes.
  static Target resolve(const std::string& cpu, bool segue);
};

}  // namespace mayfly::translator

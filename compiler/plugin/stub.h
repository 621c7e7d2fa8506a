// Writes the two ends of a call: the stub that takes the function's place on the host, and the guest's entry.
#pragma once

#include <string>
#include <vector>

#include "plugin/signature.h"
#include "plugin/source.h"

namespace mayfly::compiler {

/// A generated function whose last statement returns an extent.
struct ExtentFunction {
  std::string name;
  std::vector<std::string> from_guest;  ///< its variables whose values the guest chose
};

struct Stub {
  Source source;
  std::vector<ExtentFunction> extents;
  std::string binder;  ///< a generated function whose only statement is the call to mayfly_stub_bind
};

Stub write_stub(const Signature& signature);

}  // namespace mayfly::compiler

#pragma once

#include <string>
#include <vector>

#include "linker/globals.h"

namespace mayfly::compiler {

struct BuiltImage {
  Plan plan;
  std::string elf;
  std::vector<HostGlobal> globals;
  std::vector<std::string> libraries;
};

BuiltImage build_image(Program& program, const Plan& plan);

}  // namespace mayfly::compiler

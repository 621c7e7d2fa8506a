#include "project.h"

#include <cstdlib>
#include <fstream>
#include <sstream>

#include <catch2/catch.hpp>

namespace mayfly::test {

Project::Project() {
  std::string name = std::filesystem::temp_directory_path() / "mayfly-test-XXXXXX";
  REQUIRE(mkdtemp(name.data()));
  folder_ = name;
}

Project::~Project() {
  std::error_code ignored;
  std::filesystem::remove_all(folder_, ignored);
}

void Project::write(const std::string& name, const std::string& text) const { std::ofstream(folder_ / name) << text; }

void Project::write_source(const std::string& name, const std::string& text) const {
  write(name,
        "#include <stdio.h>\n#include <stdlib.h>\n#include <string.h>\n#include <virtine.h>\n#line 1\n" + text + "\n");
}

std::string Project::run(const std::string& script) const { return execute(script, true); }
std::string Project::fail(const std::string& script) const { return execute(script, false); }

std::string Project::execute(const std::string& script, bool should_succeed) const {
  write(".script", "SOURCE='" MAYFLY_SOURCE_DIR "' BUILD='" MAYFLY_BUILD_DIR "' CLANG='" MAYFLY_CLANG
                   "'\n"
                   "export PATH=\"$BUILD/bin:$PATH\" CC='mayfly-cc " MAYFLY_CC_FLAGS
                   "' CXX='mayfly-c++ " MAYFLY_CC_FLAGS "'\n" +
                       script);
  const std::string command = "cd '" + folder_.string() + "' && setsid --wait bash -eo pipefail .script >.output 2>&1";
  const bool succeeded = std::system(command.c_str()) == 0;  // NOLINT(bugprone-command-processor): the point of it
  std::ostringstream output;
  output << std::ifstream(folder_ / ".output").rdbuf();
  INFO(script << "\n" << output.str());
  REQUIRE(succeeded == should_succeed);
  return output.str();
}

}  // namespace mayfly::test

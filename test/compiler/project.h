// A scratch folder in which a test writes sources, builds them, and runs the result.
#pragma once

#include <filesystem>
#include <string>

namespace mayfly::test {

class Project {
 public:
  Project();
  Project(const Project&) = delete;
  Project& operator=(const Project&) = delete;
  ~Project();

  void write(const std::string& name, const std::string& text) const;
  /// Writes a source file that includes <virtine.h> and the usual C headers. `text` starts at line 1.
  void write_source(const std::string& name, const std::string& text) const;

  /// Runs a shell script, which must succeed, and gives what it printed. In it, $CC and $CXX are the drivers, $CLANG
  /// is the clang beneath them, and $SOURCE and $BUILD are Mayfly's trees.
  std::string run(const std::string& script) const;
  /// Likewise, but the script must fail.
  std::string fail(const std::string& script) const;

 private:
  std::string execute(const std::string& script, bool should_succeed) const;

  std::filesystem::path folder_;
};

}  // namespace mayfly::test

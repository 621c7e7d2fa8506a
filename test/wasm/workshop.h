// For tests of compiling: a scratch folder with a cache of its own, and stand-ins for the compiler.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

namespace mayfly::test {

using Bytes = std::vector<std::byte>;

/// Makes Wasm's text format binary, whether it is valid or not.
Bytes assemble(const std::string& text);
/// A module whose export "answer" gives this number.
Bytes module_that_answers(int answer);

class Workshop {
 public:
  Workshop();
  Workshop(const Workshop&) = delete;
  Workshop& operator=(const Workshop&) = delete;
  ~Workshop();

  std::filesystem::path operator/(const std::string& name) const { return folder_ / name; }
  std::filesystem::path cache() const { return folder_ / "cache"; }
  std::vector<std::filesystem::path> cache_entries() const;

  /// From now on the library runs this shell script, in this folder, where $REAL is the real compiler.
  void replace_compiler(const std::string& script) const;
  /// How often the library has run the compiler, or a script in its place.
  std::size_t compilations() const;

 private:
  std::filesystem::path folder_;
  std::string usual_cache_;
};

std::string contents_of(const std::filesystem::path& file);
void write_file(const std::filesystem::path& file, const std::string& contents);

}  // namespace mayfly::test

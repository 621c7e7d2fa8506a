#include "workshop.h"

#include <unistd.h>

#include <fstream>
#include <sstream>

#include "base/file.h"
#include "base/launch.h"
#include "base/memory_file.h"

namespace mayfly::test {

namespace fs = std::filesystem;

Bytes assemble(const std::string& text) {
  const core::Descriptor input = core::create_memory_file("text", 0);
  const core::Descriptor output = core::create_memory_file("binary", 0);
  core::write_at(input, std::as_bytes(std::span(text)), 0);
  const core::Launch assembler{.purpose = "wat2wasm",
                               .path = MAYFLY_WAT2WASM,
                               .arguments = {"wat2wasm", "--no-check", "--output=-", "-"},
                               .descriptors = {input.get(), output.get(), STDERR_FILENO}};
  if (launch_and_wait(assembler, std::chrono::minutes(1)).wait_status != 0) throw std::invalid_argument(text);
  return core::read_file(output, "the binary", SIZE_MAX);
}

Bytes module_that_answers(int answer) {
  return assemble(core::formatted(R"((func (export "answer") (result i32) (i32.const {})))", answer));
}

Workshop::Workshop() : usual_cache_(secure_getenv("MAYFLY_CACHE")) {
  std::string name = fs::temp_directory_path() / "mayfly-test-XXXXXX";
  if (!mkdtemp(name.data())) core::fail_system("make a scratch folder");
  folder_ = name;
  setenv("MAYFLY_CACHE", cache().c_str(), 1);
  replace_compiler(R"(exec "$REAL" "$@")");
}

Workshop::~Workshop() {
  setenv("MAYFLY_CACHE", usual_cache_.c_str(), 1);
  unsetenv("MAYFLY_WASM_COMPILER");
  std::error_code ignored;
  remove_all(folder_, ignored);
}

std::vector<fs::path> Workshop::cache_entries() const { return {fs::directory_iterator(cache()), {}}; }

void Workshop::replace_compiler(const std::string& script) const {
  const fs::path file = folder_ / "compiler";
  write_file(file, core::formatted("#!/bin/sh\nREAL='{}'\ncd '{}'\necho >>compilations\n{}\n", MAYFLY_WASM_COMPILER,
                                   folder_.native(), script));
  permissions(file, fs::perms::owner_all);
  setenv("MAYFLY_WASM_COMPILER", file.c_str(), 1);
}

std::size_t Workshop::compilations() const { return contents_of(folder_ / "compilations").size(); }

std::string contents_of(const fs::path& file) { return (std::ostringstream() << std::ifstream(file).rdbuf()).str(); }

void write_file(const fs::path& file, const std::string& contents) { std::ofstream(file) << contents; }

}  // namespace mayfly::test

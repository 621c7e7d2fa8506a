#include "script.h"

#include <unistd.h>

#include <fstream>

#include "base/file.h"
#include "base/launch.h"
#include "wasm/compiler.h"

namespace mayfly::test::spec {

Script::Script(const std::filesystem::path& file, std::filesystem::path scratch) : scratch_(std::move(scratch)) {
  const std::string folder = absolute(file).parent_path().filename();
  const auto json = scratch_ / "script.json";
  core::Launch converter{.purpose = "wast2json",
                         .path = MAYFLY_WAST2JSON,
                         .arguments = {"wast2json", file, "-o", json},
                         .descriptors = {STDERR_FILENO, STDERR_FILENO, STDERR_FILENO}};

  const bool is_ours = absolute(file).native().starts_with(MAYFLY_SPEC_RUNNER_DIR);
  for (const std::string feature : {"threads", "tail-call", "exceptions", "multi-memory", "extended-const"}) {
    const bool is_assumed = folder == "exception-handling" ? feature == "exceptions" || feature == "tail-call"
                                                           : feature == folder || is_ours;
    if (is_assumed) {
      converter.arguments.push_back("--enable-" + feature);
    } else {
      later_features_.push_back(feature);
    }
  }
  if (folder == "threads") later_features_.emplace_back("reference-types");  // it branched off before WebAssembly 2.0

  create_directory(scratch_);
  if (launch_and_wait(converter, std::chrono::minutes(1)).wait_status != 0)
    core::fail(Status::bad_argument, "wast2json cannot convert it");
  commands_ = std::move(Json::parse(std::ifstream(json)).at("commands"));
}

std::vector<std::byte> Script::module_of(const Json& command) const {
  return core::read_file(scratch_ / command.at("filename").get<std::string>(), "a module", core::wasm::most_wasm_bytes);
}

}  // namespace mayfly::test::spec

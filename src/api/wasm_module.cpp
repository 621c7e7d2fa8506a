// The entry points of <mayfly/wasm.hpp> that load and describe modules.
#include <mayfly/wasm.hpp>

#include "base/file.h"
#include "wasm/module.h"

namespace mayfly::wasm {
namespace {

using core::guarded;

std::shared_ptr<const core::wasm::Module> parse(std::vector<std::byte> compiled) {
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(compiled));
  return core::wasm::Module::parse(*owner, owner);
}

Result<Module> from_file(const std::filesystem::path& file, std::size_t most_size, auto load) {
  const auto read_and_load = [&] { return load(core::read_file(file, "the module", most_size)); };
  return guarded([&] { return core::about_file(file, read_and_load); });
}

}  // namespace

Result<Module> Module::load(const std::filesystem::path& file, const CompileOptions& options) {
  return from_file(file, core::wasm::most_wasm_bytes, [&](const std::vector<std::byte>& wasm) {
    return Module(core::wasm::Module::compile(wasm, options));
  });
}

Result<Module> Module::load(std::span<const std::byte> wasm, const CompileOptions& options) {
  return guarded([&] { return Module(core::wasm::Module::compile(wasm, options)); });
}

Result<Module> Module::load_compiled(const std::filesystem::path& file) {
  return from_file(file, core::wasm::most_compiled_bytes,
                   [](std::vector<std::byte> compiled) { return Module(parse(std::move(compiled))); });
}

Result<Module> Module::load_compiled(std::span<const std::byte> compiled) {
  return guarded([&] { return Module(parse({compiled.begin(), compiled.end()})); });
}

Result<Signature> Module::signature(std::string_view exported_function) const {
  return guarded([&] { return module_->types()[module_->exported_function(exported_function).type]; });
}

}  // namespace mayfly::wasm

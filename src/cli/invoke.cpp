#include <iostream>

#include "base/file.h"
#include "call/diagnosis.h"
#include "cli/commands.h"
#include "cli/wasm_file.h"
#include "cli/wasm_values.h"
#include "wasm/module.h"

namespace mayfly::cli {
namespace {

using core::fail;
using core::printable;
using core::wasm::Module;

template <class T>
T must(Result<T> result) {
  if (!result) throw core::Failure(std::move(result).error());
  return std::move(result).value();
}

std::shared_ptr<const Module> load(const RunArguments& arguments) {
  const std::string& file = arguments.command.front();
  const bool is_compiled = kind_of(file) == FileKind::compiled_wasm;
  const auto bytes = std::make_shared<const std::vector<std::byte>>(
      core::read_file(file, "the module", is_compiled ? core::wasm::most_compiled_bytes : core::wasm::most_wasm_bytes));
  if (!is_compiled) core::wasm::require_wasm(*bytes);
  if (!arguments.invoke) fail(Status::bad_image, "this is a Wasm module; name the export to call with --invoke");

  auto module = is_compiled ? Module::parse(*bytes, bytes) : Module::compile(*bytes, {}, with_progress());
  for (const core::wasm::Link& link : module->links())
    if (link.role == MAYFLY_WASM_IMPORT)
      fail(Status::bad_image, "the module imports {}.{}, and `mayfly run` supplies no imports", printable(link.module),
           printable(link.name));
  return module;
}

std::vector<wasm::Value> values_for(const Module& module, const std::string& name, std::span<const std::string> words) {
  const wasm::Signature& signature = module.types()[module.exported_function(name).type];
  const std::string function = printable(name) + core::wasm::signature_text(signature);
  if (words.size() != signature.parameters.size())
    fail(Status::bad_argument, "{} takes {} argument{}, not {}", function, signature.parameters.size(),
         signature.parameters.size() == 1 ? "" : "s", words.size());

  std::vector<wasm::Value> values;
  for (const wasm::Type type : signature.parameters) {
    const std::string& word = words[values.size()];
    const auto value = parse_value(type, word);
    if (!value)
      fail(Status::bad_argument, "argument {} of {} is '{}', which is no {}", values.size() + 1, function,
           printable(word), core::wasm::type_name(type));
    values.push_back(*value);
  }
  return values;
}

void call_and_print(const RunArguments& arguments) {
  const auto module = core::about_file(arguments.command.front(), [&] { return load(arguments); });
  const std::string name = arguments.invoke.value_or("");
  const auto values = values_for(*module, name, std::span(arguments.command).subspan(1));

  const wasm::Options options{
      .limits = {.cpu_time = forever, .timeout = arguments.timeout(), .memory_bytes = arguments.memory_bytes}};
  const wasm::Snapshot snapshot =
      must(must(wasm::Module::load_compiled(module->image().file().bytes())).start(options));
  for (const wasm::Value& result : must(snapshot.call_with(name, values))) std::cout << value_text(result) << '\n';
  if (!std::cout.flush()) core::fail_system("print the results");
}

}  // namespace

int invoke(const RunArguments& arguments) {
  const Result<> done = core::guarded([&] { call_and_print(arguments); });
  if (done) return 0;
  const int status = explain(done.error());
  for (const Frame& frame : done.error().backtrace) std::cerr << "  in " << core::frame_text(frame) << '\n';
  return status;
}

}  // namespace mayfly::cli

#include <iostream>

#include <CLI/CLI.hpp>

#include "cli/commands.h"

namespace mayfly::cli {
namespace {

// CLI11 would read a negative number as a huge one.
std::string check_unsigned(const std::string& text) { return text.contains('-') ? "it cannot be negative" : ""; }

std::string check_variable(const std::string& text) {
  return text.contains('=') && !text.starts_with('=') ? "" : "it needs the form NAME=VALUE";
}

void add_run(CLI::App& app, int& status) {
  const auto arguments = std::make_shared<RunArguments>();
  CLI::App& command =
      *app.add_subcommand("run", "Run a static Linux program, or call a Wasm module, in a guest")->positionals_at_end();
  command
      .add_option("--allow", arguments->rules,
                  "Allow read:PATH, write:PATH, stat:PATH, connect:HOST:PORT, listen:HOST:PORT, syscall:NAME or all")
      ->option_text("RULE")
      ->allow_extra_args(false);
  command.add_option("--timeout", arguments->timeout_ms, "End the program after this many milliseconds")
      ->option_text("MS")
      ->check(CLI::Range(1U, UINT32_MAX));
  command.add_option("--memory", arguments->memory_bytes, "Limit its memory, as in 64M; by default 1G")
      ->option_text("SIZE")
      ->transform(CLI::AsSizeValue(false))
      ->transform(CLI::Validator(check_unsigned, ""));
  command.add_option("--env", arguments->environment, "Set a variable; none is inherited")
      ->option_text("NAME=VALUE")
      ->allow_extra_args(false)
      ->check(check_variable);
  command.add_flag("--trace", arguments->trace, "Print each syscall and its verdict");
  command.add_flag("--learn", arguments->learn, "Trust the program, and print the rules that it needed");
  command.add_option("--invoke", arguments->invoke, "Call this export of a Wasm module, and print its results")
      ->option_text("EXPORT")
      ->excludes("--allow", "--env", "--trace", "--learn");
  command.add_option("FILE", arguments->command, "The program or module, then its arguments")
      ->option_text("[ARG...]")
      ->required();
  command.callback([arguments, &status] { status = run(std::move(*arguments)); });
}

// CLI11 has no long names with one dash, so -march=CPU is the option -m with the value arch=CPU.
std::string strip_arch(std::string& text) {
  constexpr std::string_view prefix = "arch=";
  if (!text.starts_with(prefix) || text == prefix) return "it needs the form -march=CPU";
  text.erase(0, prefix.size());
  return "";
}

void add_compile(CLI::App& app, int& status) {
  const auto arguments = std::make_shared<CompileArguments>();
  CLI::App& command = *app.add_subcommand("compile", "Compile a Wasm module into the cache, or into a file");
  command.add_option("FILE", arguments->file, "The module, in Wasm's binary format")->option_text(" ")->required();
  command.add_option("-o", arguments->output, "Write the compiled module here")->option_text("OUT");
  command.add_option("-m", arguments->cpu, "As clang's -march=CPU; by default x86-64-v2 with -o, and else native")
      ->option_text("arch=CPU")
      ->transform(CLI::Validator(strip_arch, ""));
  command.add_flag("--no-segue", arguments->without_segue, "Address memory through a general register, to compare");
  command.callback([arguments, &status] { status = compile(*arguments); });
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Runs code in virtual machines of its own.", "mayfly");
  app.set_version_flag("--version", "mayfly " MAYFLY_VERSION);
  int status = 0;
  app.add_subcommand("doctor", "Say what this machine offers guests, and how to mend what it lacks")->callback([&] {
    status = doctor();
  });
  add_run(app, status);
  add_compile(app, status);
  try {
    app.parse(argc, argv);
    if (app.get_subcommands().empty()) throw CLI::RequiredError("A command");
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : own_failure;
  }
  return status;
}

}  // namespace
}  // namespace mayfly::cli

int main(int argc, char** argv) {
  try {
    return mayfly::cli::parse_and_run(argc, argv);
  } catch (const std::exception& error) {
    std::cerr << "mayfly: " << error.what() << '\n';
    return mayfly::cli::own_failure;
  }
}

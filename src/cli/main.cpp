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
  CLI::App& command = *app.add_subcommand("run", "Run a static Linux program in a guest")->positionals_at_end();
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
  command.add_option("FILE", arguments->command, "The program, then its arguments")
      ->option_text("[ARG...]")
      ->required();
  command.callback([arguments, &status] { status = run(std::move(*arguments)); });
}

int parse_and_run(int argc, char** argv) {
  CLI::App app("Runs code in virtual machines of its own.", "mayfly");
  app.set_version_flag("--version", "mayfly " MAYFLY_VERSION);
  int status = 0;
  app.add_subcommand("doctor", "Say what this machine offers guests, and how to mend what it lacks")->callback([&] {
    status = doctor();
  });
  add_run(app, status);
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

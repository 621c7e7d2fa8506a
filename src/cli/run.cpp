#include <csignal>
#include <iostream>

#include <mayfly/mayfly.hpp>

#include "cli/commands.h"
#include "cli/run_report.h"
#include "cli/wasm_file.h"

namespace mayfly::cli {
namespace {

// As timeout(1) and the shells have them.
constexpr int timed_out = 124;
constexpr int not_runnable = 126;
constexpr int killed_by_signal = 128;

constexpr std::size_t usual_descriptor_limit = 1024;

Options options_for(RunArguments arguments) {
  Options options{
      .limits = {.cpu_time = forever, .timeout = arguments.timeout(), .memory_bytes = arguments.memory_bytes},
      .policy = {.allow = std::move(arguments.rules),
                 .denial_errno = EACCES,
                 .max_descriptors = usual_descriptor_limit,
                 .max_written_bytes = UINT64_MAX},
      .arguments = std::move(arguments.command),
      .environment = std::move(arguments.environment),
  };
  options.policy.allow.emplace_back("stdio");
  return options;
}

}  // namespace

int explain(const Error& error) {
  if (error.signal != SIGPIPE) std::cerr << "mayfly: " << error.message << '\n';
  if (error.status == Status::timeout) return timed_out;
  if (error.status == Status::bad_image) return not_runnable;
  return error.signal != 0 ? killed_by_signal + error.signal : own_failure;
}

int run(RunArguments arguments) {
  std::vector<std::string>& command = arguments.command;
  if (command.size() > 1 && command[1] == "--") command.erase(command.begin() + 1);
  if (arguments.invoke || kind_of(command.front()) != FileKind::other) return invoke(arguments);

  const bool traces = arguments.trace;
  const bool learns = arguments.learn;
  Options options = options_for(std::move(arguments));
  const Result<Image> image = Image::load(options.arguments.front());
  if (!image) return explain(image.error());

  DenialList denials;
  RuleLearner learner;
  options.policy.trace = [&](const SyscallRequest& request, const SyscallOutcome& outcome) {
    if (traces) std::cerr << trace_line(request, outcome);
    denials.note(request, outcome);
  };
  if (learns) {
    options.policy.decide = [&](const SyscallRequest&, std::string_view rule) {
      learner.note(rule);
      return true;
    };
  }

  const Result<int> exit_status = image->run(std::move(options));
  const int status = exit_status ? *exit_status : explain(exit_status.error());
  if (status != 0 && status != killed_by_signal + SIGPIPE) std::cerr << denials.report();
  if (learns) std::cerr << learner.report();
  return status;
}

}  // namespace mayfly::cli

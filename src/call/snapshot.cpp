#include "call/snapshot.h"

#include <cstdlib>
#include <string_view>
#include <vector>

namespace mayfly::core {
namespace {

std::shared_ptr<const Snapshot> load_program(std::shared_ptr<const Image> image, Options options) {
  auto program = std::make_shared<const Program>(std::move(image), std::move(options));
  return std::make_shared<const Snapshot>(program, program->load(), Snapshot::Stage::loaded);
}

bool snapshots_are_off() {
  const char* setting = secure_getenv("MAYFLY_SNAPSHOTS");
  return setting && std::string_view(setting) == "off";
}

}  // namespace

std::shared_ptr<const Snapshot> Snapshot::start(std::shared_ptr<const Image> image, Options options) {
  const bool wants_snapshot = options.snapshots && !snapshots_are_off();
  auto loaded = load_program(std::move(image), std::move(options));
  std::shared_ptr<const Snapshot> started = loaded;
  try {
    loaded->call({}, [&](Call& call) {
      if (wants_snapshot) started = std::make_shared<const Snapshot>(loaded->program_, call.save(), Stage::serving);
    });
  } catch (Failure& failure) {
    Error& error = failure.error;
    if (error.status == Status::exited) error.message += "; a guest that takes calls ends main with mayfly_serve()";
    if (!error.backtrace.empty()) error.message = "during start-up: " + error.message;
    throw;
  }
  return started;
}

Snapshot::Snapshot(std::shared_ptr<const Program> program, SavedGuest guest, Stage stage)
    : program_(std::move(program)), shells_(std::move(guest)), stage_(stage) {}

void Snapshot::call(const CallOptions& options, const CallBody& body) const {
  const Deadline deadline(program_->options().limits, options);
  const pool::Lease shell = lease(deadline);
  Call call(*program_, *shell, options, deadline);
  perform(call, body);
}

void Snapshot::perform(Call& call, const CallBody& body) const {
  if (stage_ == Stage::serving || !call.is_first()) return call.perform(body);
  call.perform([&](Call&) {
    call.start_up();
    body(call);
  });
}

void Snapshot::warm(std::size_t shells) const {
  const Deadline deadline(Limits(), {});
  std::vector<pool::Lease> leases;
  while (leases.size() < shells) leases.push_back(lease(deadline));
  shells_.keep(shells);  // before the leases end, which wakes the reaper
}

int run_program(std::shared_ptr<const Image> image, Options options, const CallOptions& call_options) {
  try {
    load_program(std::move(image), std::move(options))->call(call_options, [](Call&) {});
  } catch (const Failure& failure) {
    if (failure.error.status != Status::exited) throw;
    return failure.error.exit_code;
  }
  fail(Status::bad_image, "the image is not a whole program: it called mayfly_serve(), and waits for calls");
}

}  // namespace mayfly::core

#include "vm/backend.h"

#include <cstdlib>
#include <optional>
#include <string_view>

#include "base/failure.h"
#include "base/fork.h"
#include "vm/kvm/bare_guest.h"
#include "vm/kvm/kvm_machine.h"
#include "vm/process/process_machine.h"

namespace mayfly {
namespace core {
namespace {

/// Each of these makes a guest, and gives a summary.
std::string try_kvm() {
  kvm::BareGuest().enter_and_exit();
  return kvm::Device::summary();
}

std::string try_process() {
  process::probe();
  return "a process confined by seccomp";
}

BackendChoice choose(Backend required, std::string_view why) try {
  return {required, formatted("{}, {}", required == Backend::kvm ? try_kvm() : try_process(), why)};
} catch (Failure& failure) {
  if (!failure.is_shortage() && failure.error.status == Status::system_error)
    failure.error.status = Status::unavailable;
  throw;
}

BackendChoice choose_automatically() {
  const char* setting = secure_getenv("MAYFLY_BACKEND");
  const std::string_view name = setting ? setting : "";
  if (name == "kvm") return choose(Backend::kvm, "as MAYFLY_BACKEND asks");
  if (name == "process") return choose(Backend::process, "as MAYFLY_BACKEND asks");
  if (!name.empty()) fail(Status::unavailable, "MAYFLY_BACKEND must be kvm or process, not '{}'", printable(name));

  // A passing shortage of descriptors or memory is no reason to settle for the weaker backend.
  const Result<BackendChoice> with_kvm = guarded([] { return choose(Backend::kvm, "the first choice"); });
  if (with_kvm) return *with_kvm;
  if (with_kvm.error().status != Status::unavailable) throw Failure(with_kvm.error());
  const std::string reason = formatted("because KVM cannot be used ({})", with_kvm.error().message);
  try {
    return choose(Backend::process, reason);
  } catch (Failure& failure) {
    failure.error.message =
        formatted("no backend can isolate a guest: {}; and {}", with_kvm.error().message, failure.error.message);
    throw;
  }
}

/// The choice, which is `offer` if there was none.
std::optional<BackendChoice> settle(std::optional<BackendChoice> offer) {
  static const BackendChoice* chosen = nullptr;  // never destroyed: calls may outlast main
  const std::scoped_lock lock(process_mutex());
  if (!chosen && offer) chosen = new BackendChoice(std::move(*offer));
  return chosen ? std::optional(*chosen) : std::nullopt;
}

BackendChoice chosen_backend() {
  if (auto chosen = settle(std::nullopt)) return *std::move(chosen);
  return settle(choose_automatically()).value_or(BackendChoice());
}

}  // namespace

std::unique_ptr<Machine> create_machine(std::uint64_t capacity, Keys keys) {
  if (chosen_backend().backend == Backend::process) return process::create_machine(capacity);
  return kvm::create_machine(capacity, keys == Keys::all && protection_keys() > 0);
}

unsigned protection_keys() {
  static const bool offered = chosen_backend().backend == Backend::kvm && kvm::Device::get().has_protection_keys();
  return offered ? 15 : 0;
}

}  // namespace core

Result<BackendChoice> backend() { return core::guarded(core::chosen_backend); }

Result<> require_backend(Backend required) {
  return core::guarded([&] {
    const auto chosen = core::settle(core::choose(required, "as the program requires"));
    if (chosen && chosen->backend != required)
      core::fail(Status::unavailable, "the backend has already been chosen: {}", chosen->summary);
  });
}

}  // namespace mayfly

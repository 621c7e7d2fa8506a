// The public C++ API: each entry point turns the library's failures into values.
#include <mayfly/mayfly.hpp>

#include "base/counters.h"
#include "call/instance.h"
#include "call/snapshot.h"
#include "call/typed_call.h"

namespace mayfly {
namespace {

using core::guarded;

/// `target` is a core::Snapshot or a core::Instance.
Result<detail::Value> invoke_on(auto& target, const core::Image& image, const CallOptions& options,
                                std::string_view name, mayfly_type result_type,
                                std::span<const detail::Argument> arguments) {
  return guarded([&] {
    const core::Record& function = image.exported(name);
    core::check_signature(function, result_type, arguments);
    detail::Value result;
    auto body = [&](core::Call& call) { result = core::call_guest(call, function, arguments); };
    target.call(options, std::ref(body));
    return result;
  });
}

}  // namespace

Result<Image> Image::load(const std::filesystem::path& file) {
  return guarded([&] { return Image(core::Image::read(file)); });
}

Result<Image> Image::load(std::span<const std::byte> elf) {
  return guarded([&] {
    const auto copy = std::make_shared<const std::vector<std::byte>>(elf.begin(), elf.end());
    return Image(core::Image::parse(*copy, copy));
  });
}

Result<Snapshot> Image::start(Options options) const {
  return guarded([&] { return Snapshot(core::Snapshot::start(image_, std::move(options))); });
}

Result<int> Image::run(Options options, const CallOptions& call) const {
  return guarded([&] { return core::run_program(image_, std::move(options), call); });
}

Result<Instance> Snapshot::instantiate() const {
  return guarded([&] { return Instance(std::make_shared<core::Instance>(snapshot_)); });
}

Result<> Snapshot::warm(std::size_t calls) const {
  return guarded([&] { snapshot_->warm(calls); });
}

Result<detail::Value> Snapshot::invoke(const CallOptions& options, std::string_view function, mayfly_type result,
                                       std::span<const detail::Argument> arguments) const {
  return invoke_on(*snapshot_, snapshot_->program()->image(), options, function, result, arguments);
}

Result<Snapshot> Instance::snapshot() const {
  return guarded([&] { return Snapshot(instance_->snapshot()); });
}

Result<> Instance::reset() const {
  return guarded([&] { instance_->reset(); });
}

Result<detail::Value> Instance::invoke(const CallOptions& options, std::string_view function, mayfly_type result,
                                       std::span<const detail::Argument> arguments) const {
  return invoke_on(*instance_, instance_->program().image(), options, function, result, arguments);
}

Counters counters() {
  Counters now;
  for (const auto counter : {&Counters::calls, &Counters::exits, &Counters::page_faults, &Counters::pages_reset,
                             &Counters::pool_hits, &Counters::shells_created, &Counters::denials})
    now.*counter = std::atomic_ref(core::totals.*counter).load(std::memory_order_relaxed);
  return now;
}

}  // namespace mayfly

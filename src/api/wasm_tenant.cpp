// The public API for tenants: each entry point turns the library's failures into values.
#include <mayfly/wasm.hpp>

#include "call/typed_call.h"
#include "wasm/snapshot.h"
#include "wasm/values.h"

namespace mayfly::wasm {
namespace {

using core::guarded;
using core::wasm::main_instance;

/// A typed call, by way of the target's `call_with`.
Result<detail::Value> invoke_on(const auto& target, const core::wasm::SavedTenant& saved, const CallOptions& options,
                                std::string_view name, mayfly_type result_type,
                                std::span<const detail::Argument> arguments) {
  const Result<std::vector<Value>> converted = guarded([&] {
    const core::wasm::Module& module = *saved.shape->instances.back().module;
    return core::wasm::convert_arguments(name, module.types()[module.exported_function(name).type], result_type,
                                         arguments);
  });
  Result<std::vector<Value>> results = converted ? target.call_with(name, *converted, options) : converted;
  if (!results) return std::unexpected(std::move(results.error()));
  return core::from_word(result_type, results->empty() ? 0 : results->front().bits[0]);
}

}  // namespace

Result<Snapshot> Module::start() const { return start({}); }

Result<Snapshot> Module::start(const Options& options) const {
  return guarded([&] {
    std::vector<std::pair<std::string, std::shared_ptr<const core::wasm::Module>>> libraries;
    libraries.reserve(options.libraries.size());
    for (const auto& [name, library] : options.libraries) libraries.emplace_back(name, library.module_);
    return Snapshot(
        core::wasm::Snapshot::start(module_, libraries, {options.limits, options.host_functions, options.trust_group}));
  });
}

Result<std::vector<Value>> Snapshot::call_with(std::string_view function, std::span<const Value> arguments,
                                               const CallOptions& options) const {
  return guarded([&] { return snapshot_->call(function, arguments, options); });
}

Result<detail::Value> Snapshot::invoke(const CallOptions& options, std::string_view function, mayfly_type result,
                                       std::span<const detail::Argument> arguments) const {
  return invoke_on(*this, *snapshot_->saved(), options, function, result, arguments);
}

Result<Tenant> Snapshot::instantiate() const {
  return guarded([&] { return Tenant(std::make_shared<core::wasm::Tenant>(snapshot_->saved())); });
}

Result<std::vector<Value>> Tenant::call_with(std::string_view function, std::span<const Value> arguments,
                                             const CallOptions& options) const {
  return guarded([&] { return tenant_->call(main_instance(tenant_->origin()), function, arguments, options); });
}

Result<detail::Value> Tenant::invoke(const CallOptions& options, std::string_view function, mayfly_type result,
                                     std::span<const detail::Argument> arguments) const {
  return invoke_on(*this, tenant_->origin(), options, function, result, arguments);
}

Result<> Tenant::read(std::uint32_t address, std::span<std::byte> into) const {
  return guarded([&] { tenant_->read(main_instance(tenant_->origin()), address, into); });
}

Result<> Tenant::write(std::uint32_t address, std::span<const std::byte> bytes) const {
  return guarded([&] { tenant_->write(main_instance(tenant_->origin()), address, bytes); });
}

Result<Snapshot> Tenant::snapshot() const {
  return guarded([&] { return Snapshot(std::make_shared<const core::wasm::Snapshot>(tenant_->save())); });
}

Result<> Tenant::reset() const {
  return guarded([&] { tenant_->reset(); });
}

}  // namespace mayfly::wasm

#pragma once

#include <memory>

#include "call/pool.h"
#include "wasm/tenant.h"

namespace mayfly::core::wasm {

/// A saved tenant, and the idle tenants that serve its fresh calls. Its last instance is the one that callers see.
class Snapshot {
 public:
  /// Instantiates the libraries and then the module, and saves the tenant.
  static std::shared_ptr<const Snapshot> start(
      const std::shared_ptr<const Module>& module,
      std::span<const std::pair<std::string, std::shared_ptr<const Module>>> libraries, Setting setting);

  explicit Snapshot(std::shared_ptr<const SavedTenant> saved) : saved_(std::move(saved)) {}

  /// One call, in fresh state.
  std::vector<Value> call(std::string_view function, std::span<const Value> arguments,
                          const CallOptions& options) const;

  const std::shared_ptr<const SavedTenant>& saved() const { return saved_; }

 private:
  std::vector<Value> call_on_free_tenant(const Task& task, const CallOptions& options, const Deadline& deadline) const;

  std::shared_ptr<const SavedTenant> saved_;
  pool::Rack idle_;
};

inline std::size_t main_instance(const SavedTenant& saved) { return saved.shape->instances.size() - 1; }

}  // namespace mayfly::core::wasm

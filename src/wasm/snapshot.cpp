#include "wasm/snapshot.h"

namespace mayfly::core::wasm {
namespace {

void make_room_for(const Module& module, Setting& setting) {
  for (const Link& link : module.links()) {
    if (link.role != MAYFLY_WASM_DEFINITION || link.kind != MAYFLY_WASM_MEMORY) continue;
    ++setting.memories;
    setting.largest_memory = std::max(setting.largest_memory, link.minimum * wasm_page_size);
  }
}

/// Tenants that go back to their rack however a call ends.
class Borrowed {
 public:
  explicit Borrowed(const pool::Rack& rack) : rack_(rack) {}
  Borrowed(const Borrowed&) = delete;
  Borrowed& operator=(const Borrowed&) = delete;
  ~Borrowed() {
    for (std::unique_ptr<pool::Item>& tenant : tenants_) rack_.put(std::move(tenant));
  }

  /// An idle tenant that this call has not yet tried, or a new one.
  Tenant& next(const std::shared_ptr<const SavedTenant>& saved) {
    std::unique_ptr<pool::Item> idle = rack_.take();
    return static_cast<Tenant&>(*tenants_.emplace_back(idle ? std::move(idle) : std::make_unique<Tenant>(saved)));
  }

 private:
  const pool::Rack& rack_;
  std::vector<std::unique_ptr<pool::Item>> tenants_;
};

}  // namespace

std::shared_ptr<const Snapshot> Snapshot::start(
    const std::shared_ptr<const Module>& module,
    std::span<const std::pair<std::string, std::shared_ptr<const Module>>> libraries, Setting setting) {
  setting.memories = 0;
  for (const auto& [name, library] : libraries) make_room_for(*library, setting);
  make_room_for(*module, setting);
  setting.memories = std::max(setting.memories, 1U);

  Tenant tenant(std::move(setting));
  auto instantiate = [&](const std::shared_ptr<const Module>& each) {
    const std::size_t index = tenant.link(each);
    if (each->find_export("_initialize")) tenant.call(index, "_initialize", {});
    return index;
  };
  for (const auto& [name, library] : libraries) tenant.name_instance(instantiate(library), name);
  instantiate(module);

  // An idle tenant takes this one's place, so that the guest outlasts it.
  auto snapshot = std::make_shared<const Snapshot>(tenant.save());
  auto first = std::make_unique<Tenant>(snapshot->saved_);
  first->move_in();
  snapshot->idle_.put(std::move(first));
  return snapshot;
}

std::vector<Value> Snapshot::call(std::string_view function, std::span<const Value> arguments,
                                  const CallOptions& options) const {
  const Task task = task_for(*saved_->shape, main_instance(*saved_), function, arguments);
  const Deadline deadline(saved_->setting->limits, options);
  for (Borrowed tenants(idle_);;)
    if (auto results = tenants.next(saved_).call_afresh(task, options, deadline)) return *std::move(results);
}

}  // namespace mayfly::core::wasm

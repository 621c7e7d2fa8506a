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
  return call_on_free_tenant(task, options, deadline);
}

// A tenant whose guest is busy stays off the rack until the call is over, so that the next try finds another.
std::vector<Value> Snapshot::call_on_free_tenant(const Task& task, const CallOptions& options,
                                                 const Deadline& deadline) const {
  auto put_back = [this](pool::Item* tenant) { idle_.put(std::unique_ptr<pool::Item>(tenant)); };
  std::unique_ptr<pool::Item, decltype(put_back)> tenant(idle_.take().release(), put_back);
  if (!tenant) tenant.reset(new Tenant(saved_));
  if (auto results = static_cast<Tenant&>(*tenant).call_afresh(task, options, deadline)) return *std::move(results);
  return call_on_free_tenant(task, options, deadline);
}

}  // namespace mayfly::core::wasm

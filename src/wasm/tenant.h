#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "call/pool.h"
#include "call/turns.h"
#include "wasm/group.h"
#include "wasm/shape.h"
#include "wasm/tenant_call.h"

namespace mayfly::core::wasm {

/// The whole state of a tenant between calls.
struct SavedTenant {
  std::shared_ptr<const Setting> setting;
  std::shared_ptr<Group> group;
  std::shared_ptr<const Shape> shape;
  std::vector<std::uint64_t> memory_sizes;
  std::shared_ptr<const SavedPages> pages;
};

/// Instances that share a store, and keep its state. Callers take turns. It takes a place in a guest when it is first
/// used, and moves to another if it is kept waiting for longer than moving takes.
class Tenant : public pool::Item {
 public:
  /// A tenant with no instances yet.
  explicit Tenant(Setting setting);
  explicit Tenant(std::shared_ptr<const SavedTenant> origin);
  ~Tenant() override;

  /// Instantiates a module, and gives the instance's index.
  std::size_t link(const std::shared_ptr<const Module>& module);
  /// Lets later instances import from this one.
  void name_instance(std::size_t instance, std::string name);

  /// If the call fails, the tenant goes back to its origin, and the error says so.
  std::vector<Value> call(std::size_t instance, std::string_view function, std::span<const Value> arguments,
                          const CallOptions& options = {});
  /// Calls a tenant that has been reset, in its guest. Gives nothing if that guest is busy.
  std::optional<std::vector<Value>> call_afresh(Task task, const CallOptions& options, const Deadline& deadline);

  Value global(std::size_t instance, std::string_view name);
  void read(std::size_t instance, std::uint32_t address, std::span<std::byte> into);
  void write(std::size_t instance, std::uint32_t address, std::span<const std::byte> bytes);

  std::shared_ptr<const SavedTenant> save();
  void reset();
  /// Takes its place in a guest now.
  void move_in();
  void shed() override;

  /// For a host function that this tenant is waiting for: a copy of it, at the same addresses in a guest of its own.
  std::unique_ptr<Tenant> clone_suspended() const;
  /// For such a copy: finishes the call, as if the host function had given these results.
  std::vector<Value> resume(std::span<const Value> results, const CallOptions& options = {});

  const SavedTenant& origin() const { return *origin_; }

 private:
  class Visit;

  Turns::Turn enter_guest(const Deadline& deadline);
  Group::Place wait_for_place(const Deadline& deadline) const;
  Turns::Turn settle(Group::Place place, const TenantMemory* former);
  void leave_guest();
  void start_over();
  std::vector<Value> run(const Task& task, const CallOptions& options, const Deadline& deadline,
                         GuestAddress from = {});
  std::vector<Value> run_or_start_over(const Task& task, const CallOptions& options, const Deadline& deadline,
                                       GuestAddress from = {});

  std::shared_ptr<const SavedTenant> origin_;
  std::shared_ptr<const Shape> shape_;
  Turns turns_;
  std::shared_ptr<Guest> guest_;
  std::unique_ptr<TenantMemory> memory_;
  Duration waited_{};  // for this guest, in all
  const TenantCall* running_ = nullptr;
  std::unique_ptr<Suspension> suspension_;
};

/// A task for one of an instance's exports. Fails with Status::bad_argument unless the arguments suit it.
Task task_for(const Shape& shape, std::size_t instance, std::string_view function, std::span<const Value> arguments);

}  // namespace mayfly::core::wasm

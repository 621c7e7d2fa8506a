#include "wasm/tenant.h"

#include <thread>

#include "wasm/linker.h"
#include "wasm/values.h"

namespace mayfly::core::wasm {
namespace {

using namespace std::chrono_literals;

std::shared_ptr<const SavedTenant> empty_tenant(Setting setting) {
  const mayfly::wasm::Limits& limits = setting.limits;
  if (limits.stack_bytes < least_stack_bytes || limits.stack_bytes > most_stack_bytes)
    fail(Status::bad_argument, "a tenant's stack must be between {} and {}", size_text(least_stack_bytes),
         size_text(most_stack_bytes));
  auto group = Group::find(setting.trust_group, std::max(limits.memory_bytes, setting.largest_memory));
  return std::make_shared<const SavedTenant>(std::make_shared<const Setting>(std::move(setting)), std::move(group),
                                             std::make_shared<const Shape>(), std::vector<std::uint64_t>(),
                                             std::make_shared<const SavedPages>());
}

/// About how long it takes to copy this much to another guest, and to fault it in there.
Duration cost_of_moving(std::uint64_t bytes) { return 2ms + bytes / page_size * 10us; }

}  // namespace

Task task_for(const Shape& shape, std::size_t instance, std::string_view function, std::span<const Value> arguments) {
  const Module& module = *shape.instances.at(instance).module;
  const Link& link = module.exported_function(function);
  const Signature& signature = module.types()[link.type];
  check_arguments(function, signature, arguments);
  return {instance, link.entry, &signature, arguments};
}

/// The tenant's turn, and its guest's.
class Tenant::Visit {
 public:
  explicit Visit(Tenant& tenant, const CallOptions& options = {})
      : deadline(tenant.origin_->setting->limits, options),
        own_turn_(tenant.turns_.take(deadline, "tenant")),
        guest_turn_(tenant.enter_guest(deadline)),
        guest_(tenant.guest_) {}
  Visit(const Visit&) = delete;
  Visit& operator=(const Visit&) = delete;
  ~Visit() { guest_->leave(std::move(guest_turn_)); }

  const Deadline deadline;

 private:
  Turns::Turn own_turn_;
  Turns::Turn guest_turn_;
  std::shared_ptr<Guest> guest_;  // which the tenant may leave meanwhile
};

Tenant::Tenant(Setting setting) : Tenant(empty_tenant(std::move(setting))) {}

Tenant::Tenant(std::shared_ptr<const SavedTenant> origin) : origin_(std::move(origin)), shape_(origin_->shape) {}

Tenant::~Tenant() {
  (void)guarded([&] { leave_guest(); });
}

// ---- Its place

Turns::Turn Tenant::enter_guest(const Deadline& deadline) {
  while (guest_) {
    if (Turns::Turn turn = guest_->try_enter(); turn && guest_->is_alive()) return turn;
    if (!guest_->is_alive()) {
      start_over();
      fail(Status::state_lost,
           "the tenant's state was lost with its guest, which died or stayed behind at a fork; it is now that of its "
           "snapshot");
    }
    if (guest_->is_entered_here()) break;
    if (waited_ >= cost_of_moving(memory_->written_bytes())) {
      if (auto place = origin_->group->place(origin_->setting->memories))
        return settle(*std::move(place), memory_.get());
      waited_ = {};  // there is nowhere to go, and this guest will be free in the end
    }
    deadline.check_while_queued();
    const Clock::time_point start = Clock::now();
    Turns::Turn turn = guest_->try_enter(1ms);
    waited_ += Clock::now() - start;
    if (turn && guest_->is_alive()) return turn;
  }
  return settle(wait_for_place(deadline), memory_.get());
}

Group::Place Tenant::wait_for_place(const Deadline& deadline) const {
  for (const Clock::time_point start = Clock::now();; std::this_thread::sleep_for(1ms)) {
    if (auto place = origin_->group->place(origin_->setting->memories)) return *std::move(place);
    deadline.check_while_queued();
    if (Clock::now() - start >= budget().wait) fail_busy(Guest::cost);
  }
}

Turns::Turn Tenant::settle(Group::Place place, const TenantMemory* former) {
  const mayfly::wasm::Limits& limits = origin_->setting->limits;
  auto memory = std::make_unique<TenantMemory>(
      *place.guest, place.slots, TenantMemory::Limits{limits.memory_bytes, round_up(limits.stack_bytes, page_size)},
      origin_->pages);
  if (origin_->pages->pages) memory->hold(origin_->pages->pages);
  for (const Shape::Instance& instance : shape_->instances) memory->hold(instance.module->code());
  memory->set_memory_sizes(former ? former->memory_sizes() : origin_->memory_sizes);
  if (former) memory->copy_from(*former);

  leave_guest();
  guest_ = std::move(place.guest);
  memory_ = std::move(memory);
  waited_ = {};
  return std::move(place.turn);
}

void Tenant::leave_guest() {
  if (guest_) std::exchange(guest_, nullptr)->evict(std::move(memory_));
}

void Tenant::start_over() {
  leave_guest();
  shape_ = origin_->shape;
  suspension_.reset();
}

void Tenant::reset() {
  const auto turn = turns_.take(Deadline(Limits(), {}), "tenant");
  start_over();
}

void Tenant::move_in() { const Visit visit(*this); }

void Tenant::shed() {
  if (memory_ && memory_->written_bytes() > 64 * page_size) start_over();
}

// ---- Calls

std::vector<Value> Tenant::run(const Task& task, const CallOptions& options, const Deadline& deadline,
                               GuestAddress from) {
  TenantCall call(*shape_, *guest_, *memory_, options, deadline);
  const std::unique_ptr<Tenant, decltype([](Tenant* self) { self->running_ = nullptr; })> until_it_ends(this);
  running_ = &call;
  return call.run(task, from);
}

std::vector<Value> Tenant::run_or_start_over(const Task& task, const CallOptions& options, const Deadline& deadline,
                                             GuestAddress from) try {
  return run(task, options, deadline, from);
} catch (Failure& failure) {
  if (origin_->setting->survives_traps) throw;
  if (!origin_->shape->instances.empty()) failure.error.message += "; the kept state was reset to the snapshot";
  start_over();
  throw;
}

std::vector<Value> Tenant::call(std::size_t instance, std::string_view function, std::span<const Value> arguments,
                                const CallOptions& options) {
  if (options.stop.stop_requested()) fail(Status::cancelled, "the call was cancelled");
  const Visit visit(*this, options);
  if (suspension_) fail(Status::bad_argument, "the tenant is in the middle of a call");
  return run_or_start_over(task_for(*shape_, instance, function, arguments), options, visit.deadline);
}

std::optional<std::vector<Value>> Tenant::call_afresh(Task task, const CallOptions& options, const Deadline& deadline) {
  Turns::Turn turn = guest_ ? guest_->try_enter() : Turns::Turn();
  if (guest_ && !guest_->is_alive()) {
    turn = {};
    start_over();
  }
  if (guest_ && !turn) return std::nullopt;
  if (!guest_) turn = enter_guest(deadline);
  task.reset_to = &origin_->memory_sizes;
  std::vector<Value> results = run(task, options, deadline);
  guest_->leave(std::move(turn));
  return results;
}

std::size_t Tenant::link(const std::shared_ptr<const Module>& module) {
  static const Signature nothing;
  const Visit visit(*this);
  const auto shape = std::make_shared<Shape>(*shape_);
  shape_ = shape;
  add_instance(module, *origin_->setting, *shape, *memory_);
  const std::size_t index = shape->instances.size() - 1;
  run_or_start_over({index, module->image().file().header().e_entry, &nothing}, {}, visit.deadline);
  return index;
}

void Tenant::name_instance(std::size_t instance, std::string name) {
  const Visit visit(*this);
  auto shape = std::make_shared<Shape>(*shape_);
  shape->names[std::move(name)] = instance;
  shape_ = std::move(shape);
}

// ---- Its state

Value Tenant::global(std::size_t instance, std::string_view name) {
  const Visit visit(*this);
  const Shape::Instance& exporter = shape_->instances.at(instance);
  const std::optional<std::uint32_t> index = exporter.module->find_export(name);
  if (!index || exporter.module->links()[*index].kind != MAYFLY_WASM_GLOBAL)
    fail(Status::bad_argument, "the module exports no global named '{}'", printable(name));
  const auto value = memory_->load<mayfly_wasm_slot>(memory_->load<Offset>(exporter.link_word(*index)));
  return value_in(value, static_cast<Type>(exporter.module->links()[*index].type));
}

void Tenant::read(std::size_t instance, std::uint32_t address, std::span<std::byte> into) {
  const Visit visit(*this);
  read_linear(*memory_, shape_->instances.at(instance), address, into);
}

void Tenant::write(std::size_t instance, std::uint32_t address, std::span<const std::byte> bytes) {
  const Visit visit(*this);
  write_linear(*memory_, shape_->instances.at(instance), address, bytes);
}

std::shared_ptr<const SavedTenant> Tenant::save() {
  const Visit visit(*this);
  return std::make_shared<const SavedTenant>(origin_->setting, origin_->group, shape_, memory_->memory_sizes(),
                                             std::make_shared<const SavedPages>(memory_->save()));
}

std::unique_ptr<Tenant> Tenant::clone_suspended() const {
  if (!turns_.is_held_here() || !running_ || !running_->suspension())
    fail(Status::bad_argument, "only a host function that a tenant is waiting for can clone it");
  auto clone = std::make_unique<Tenant>(origin_);
  clone->shape_ = shape_;
  clone->suspension_ = std::make_unique<Suspension>(*running_->suspension());
  clone->suspension_->task.arguments = {};
  clone->suspension_->task.reset_to = nullptr;
  auto guest = std::make_shared<Guest>(Charge(Guest::cost), origin_->group->layout());
  Turns::Turn turn = guest->try_enter();
  clone->settle({std::move(guest), std::move(turn), memory_->slots()}, memory_.get());
  return clone;
}

std::vector<Value> Tenant::resume(std::span<const Value> results, const CallOptions& options) {
  const Visit visit(*this, options);
  if (!suspension_) fail(Status::bad_argument, "the tenant is not in the middle of a call");
  check_arguments("the host function's result", {.parameters = suspension_->import->results}, results);
  const Suspension suspension = *std::exchange(suspension_, nullptr);
  for (std::size_t i = 0; i < results.size(); ++i)
    memory_->store(suspension.results + i * sizeof(mayfly_wasm_slot), results[i].bits);
  return run_or_start_over(suspension.task, options, visit.deadline, suspension.stack_pointer);
}

}  // namespace mayfly::core::wasm

#include "wasm/tenant_call.h"

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "call/diagnosis.h"
#include "call/typed_call.h"
#include "wasm/values.h"

namespace mayfly::core::wasm {
namespace {

Error trap_error(std::string_view cause, Fault fault = {FaultKind::trap}) {
  return {.status = Status::fault, .message = formatted("trap: {}", cause), .fault = fault, .signal = SIGABRT};
}

[[noreturn]] void fail_with_trap(std::uint64_t trap, std::uint64_t address = 0, const char* detail = "") {
#define TEXT(name, text) text,
  constexpr std::array names{MAYFLY_WASM_TRAPS(TEXT)};
#undef TEXT
  if (trap >= names.size()) throw Failure(protocol_fault("the tenant named a trap that there is not"));
  FaultKind kind = FaultKind::trap;
  if (trap == MAYFLY_WASM_MEMORY_OUT_OF_BOUNDS) kind = FaultKind::bad_access;
  if (trap == MAYFLY_WASM_STACK_EXHAUSTED) kind = FaultKind::stack_overflow;
  if (trap == MAYFLY_WASM_DIVIDE_BY_ZERO) kind = FaultKind::division_by_zero;
  throw Failure(trap_error(formatted("{}{}", names.at(trap), detail), {kind, address}));
}

Offset linear_offset(const TenantMemory& memory, const Shape::Instance& instance, std::uint32_t address,
                     std::size_t size) {
  if (!instance.first_memory) fail(Status::bad_argument, "the module has no memory");
  const std::uint64_t memory_size = memory.memory_sizes()[*instance.first_memory];
  if (size > memory_size || address > memory_size - size)
    fail(Status::bad_argument, "{} bytes at {:#x} are outside the tenant's memory of {}", size, address,
         size_text(memory_size));
  return memory.base_of_memory(*instance.first_memory) + address;
}

class CallerMemory final : public LinearMemory {
 public:
  CallerMemory(TenantMemory& memory, const Shape::Instance& instance, const Call& call)
      : memory_(memory), instance_(instance), call_(call) {}

  Result<> read(std::uint32_t address, std::span<std::byte> into) const override {
    return guarded([&] { call_.require_guest(), read_linear(memory_, instance_, address, into); });
  }

  Result<> write(std::uint32_t address, std::span<const std::byte> bytes) override {
    return guarded([&] { call_.require_guest(), write_linear(memory_, instance_, address, bytes); });
  }

 private:
  TenantMemory& memory_;
  const Shape::Instance& instance_;
  const Call& call_;
};

}  // namespace

void read_linear(const TenantMemory& memory, const Shape::Instance& instance, std::uint32_t address,
                 std::span<std::byte> into) {
  memory.read(linear_offset(memory, instance, address, into.size()), into);
}

void write_linear(TenantMemory& memory, const Shape::Instance& instance, std::uint32_t address,
                  std::span<const std::byte> bytes) {
  memory.write(linear_offset(memory, instance, address, bytes.size()), bytes);
}

TenantCall::TenantCall(const Shape& shape, Guest& guest, TenantMemory& memory, const CallOptions& options,
                       const Deadline& deadline)
    : shape_(shape), guest_(guest), memory_(memory), call_(Guest::engine(), guest.shell(), options, deadline, this) {}

std::vector<Value> TenantCall::run(const Task& task, GuestAddress from) {
  task_ = task;
  std::vector<Value> results(task.signature->results.size());
  auto body = [&](Call&) { enter_engine(from, results); };
  Result<> done = guarded([&] { call_.perform(std::ref(body)); });
  guest_.check_health();
  if (guest_.is_alive()) call_.release_reserved();
  if (!done) throw Failure(std::move(done.error()));
  return results;
}

// The frame, the values and the resets lie one after another.
void TenantCall::enter_engine(GuestAddress from, std::span<Value> results) {
  static const Record& engine_entry = Guest::engine().image().exported("run");
  constexpr std::size_t slot_size = sizeof(mayfly_wasm_slot);
  constexpr std::size_t values_offset = sizeof(mayfly_engine_call);
  const Shape::Instance& instance = shape_.instances[task_.instance];
  const auto resets = task_.reset_to ? memory_.plan_reset(*task_.reset_to) : std::span<const mayfly_engine_reset>();
  const std::size_t value_count = std::max(task_.signature->parameters.size(), results.size());
  const std::size_t resets_offset = values_offset + value_count * slot_size;

  const GuestAddress address = call_.reserve(resets_offset + resets.size_bytes());
  std::byte* const bytes =
      guest_.shell().pager().writable(Range::of(address, resets_offset + resets.size_bytes())).data();
  const mayfly_engine_call frame{
      .key = guest_.key_of(memory_.slots()),
      .resets = raw(address + resets_offset),
      .reset_count = resets.size(),
      .entry = raw(instance.module->code()->range().begin + task_.entry),
      .instance = raw(memory_.address_of(instance.offset)),
      .memory_base = raw(memory_.address_of(memory_.base_of_memory(instance.first_memory.value_or(0)))),
      .stack_top = raw(memory_.address_of(stack_top)),
      .values = raw(address + values_offset),
      .value_count = value_count,
      .suspension = raw(from)};
  std::memcpy(bytes, &frame, sizeof frame);
  for (std::size_t i = 0; i < task_.arguments.size(); ++i)
    std::memcpy(bytes + values_offset + i * slot_size, task_.arguments[i].bits.data(), slot_size);
  std::ranges::copy(std::as_bytes(resets), bytes + resets_offset);

  call_.run(engine_entry, address);

  for (std::size_t i = 0; i < results.size(); ++i) {
    mayfly_wasm_slot slot{};
    std::memcpy(&slot, bytes + values_offset + i * slot_size, slot_size);
    results[i] = value_in(slot, task_.signature->results[i]);
  }
}

void TenantCall::handle(const Exit& exception, const Registers& registers) {
  if (exception.vector != Vector::page_fault)
    throw Failure(diagnose(exception, registers, Guest::engine().options().limits));
  if (shared_addresses.contains(exception.address) && guest_.resolve_fault(exception.address, exception.wanted)) return;
  const Offset offset = memory_.offset_of(exception.address);
  if (!exception.by_key && memory_.resolve_fault(offset, exception.wanted)) return;
  if (Range{large_objects.end, memory_.stack().begin}.contains(offset)) fail_with_trap(MAYFLY_WASM_STACK_EXHAUSTED);
  fail_with_trap(MAYFLY_WASM_MEMORY_OUT_OF_BOUNDS, (offset - first_memory) % guest_.period(),
                 exception.by_key ? " (stopped by a protection key)" : "");
}

std::int64_t TenantCall::serve(const mayfly_hypercall& hypercall) {
  const auto [request, a, b, c, unused, unused_too] = hypercall.arguments;
  switch (hypercall.number == MAYFLY_HYPERCALL_HOST ? request : UINT64_MAX) {
    case MAYFLY_WASM_TRAP:
      fail_with_trap(static_cast<std::uint32_t>(a));
    case MAYFLY_WASM_CALL_HOST:
      call_host(hypercall);
      return 0;
    case MAYFLY_WASM_GROW_MEMORY:
      return grow_memory(Offset{a}, b);
    case MAYFLY_WASM_SLEEP:
      return sleep(Duration(a));
    default:
      throw Failure(protocol_fault("the tenant made a hypercall that there is not"));
  }
}

std::int64_t TenantCall::sleep(Duration length) {
  if (length >= Duration()) return call_.interrupt().poll({}, length);
  if (call_.deadline().timeout == forever && !call_.deadline().stop.stop_possible())
    throw Failure(trap_error("deadlock: the tenant waits for ever, and no other thread can wake it"));
  return call_.interrupt().poll({}, std::nullopt);
}

void TenantCall::call_host(const mayfly_hypercall& hypercall) {
  const auto instance = std::ranges::find(shape_.instances, Offset{hypercall.arguments[1]}, &Shape::Instance::offset);
  const auto link = static_cast<std::uint32_t>(hypercall.arguments[2]);
  if (instance == shape_.instances.end() || !instance->host_functions.contains(link))
    throw Failure(protocol_fault("the tenant called a host function that it does not import"));
  const auto& [name, function] = *instance->host_functions.at(link);
  const std::vector<mayfly_type>& types = function.types();
  const Offset slots = memory_.offset_of(GuestAddress{hypercall.arguments[3]});

  std::vector<detail::Value> arguments;
  for (std::size_t i = 1; i < types.size(); ++i)
    arguments.push_back(from_word(types[i], memory_.load<std::uint64_t>(slots + (i - 1) * sizeof(mayfly_wasm_slot))));
  CallerMemory linear(memory_, *instance, call_);
  const Module& module = *instance->module;
  suspension_ = {task_, GuestAddress{hypercall.rsp}, slots, &module.types()[module.links()[link].type]};
  const detail::Value result = run_host_function(function, name, {call_.options().context, &linear}, arguments);
  suspension_.reset();

  call_.require_guest();
  if (types[0] != MAYFLY_TYPE_VOID) memory_.store(slots, to_word(types[0], result));
}

std::int64_t TenantCall::grow_memory(Offset record, std::uint64_t pages) {
  const auto memory = std::ranges::find(shape_.memories, record, &Shape::Memory::record);
  if (memory == shape_.memories.end()) throw Failure(protocol_fault("the tenant grew a memory that it does not have"));
  std::vector<std::uint64_t> sizes = memory_.memory_sizes();
  std::uint64_t& size = sizes[memory - shape_.memories.begin()];
  const std::uint64_t before = size / wasm_page_size;
  if (pages > (memory->most_bytes - size) / wasm_page_size) return -1;
  size += pages * wasm_page_size;
  memory_.store(record + offsetof(mayfly_wasm_memory, size), size);
  memory_.set_memory_sizes(sizes);
  return static_cast<std::int64_t>(before);
}

std::vector<Frame> TenantCall::backtrace(Registers registers, bool in_hypercall) const try {
  if (in_hypercall) {
    const auto saved =
        memory_.load<mayfly_engine_suspension>(memory_.offset_of(GuestAddress{registers[Registers::rsp]}));
    registers[Registers::rip] = saved.rip - 1;
    registers[Registers::rbp] = saved.rbp;
    registers[Registers::rsp] += sizeof saved;
  }
  std::vector<Frame> frames = core::backtrace(*this, registers);
  std::erase_if(frames, [](const Frame& frame) { return frame.function.empty(); });  // the compiler's own glue
  return frames;
} catch (const BadAddress&) {
  return {};
}

std::optional<Scene::Code> TenantCall::code_at(GuestAddress address) const {
  for (const Shape::Instance& instance : shape_.instances)
    if (const Range code = instance.module->code()->range(); code.contains(address))
      return Code{&instance.module->image(), address - code.begin};
  return std::nullopt;
}

std::uint64_t TenantCall::word_at(GuestAddress address) const {
  return memory_.load<std::uint64_t>(memory_.offset_of(address));
}

}  // namespace mayfly::core::wasm

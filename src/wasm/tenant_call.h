#pragma once

#include <optional>
#include <span>
#include <vector>

#include "call/call.h"
#include "image/backtrace.h"
#include "wasm/shape.h"
#include "wasm/tenant_memory.h"

namespace mayfly::core::wasm {

/// Copies out of and into an instance's first memory. They fail with Status::bad_argument outside it.
void read_linear(const TenantMemory& memory, const Shape::Instance& instance, std::uint32_t address,
                 std::span<std::byte> into);
void write_linear(TenantMemory& memory, const Shape::Instance& instance, std::uint32_t address,
                  std::span<const std::byte> bytes);

/// What a call into a tenant is to run.
struct Task {
  std::size_t instance = 0;
  std::uint64_t entry = 0;  // in the module's file
  const Signature* signature = nullptr;
  std::span<const Value> arguments;
  const std::vector<std::uint64_t>* reset_to = nullptr;  // if the tenant is to be reset first: its memories' sizes
};

/// A call that is waiting for a host function.
struct Suspension {
  Task task;
  GuestAddress stack_pointer{};
  Offset results{};  // where that function's go
  const Signature* import = nullptr;
};

/// One call into a tenant, whose guest's turn this thread has.
class TenantCall final : private Landlord, private Scene {
 public:
  TenantCall(const Shape& shape, Guest& guest, TenantMemory& memory, const CallOptions& options,
             const Deadline& deadline);

  /// With `from`, goes on from that stack pointer instead of starting the task.
  std::vector<Value> run(const Task& task, GuestAddress from = {});

  /// While a host function runs.
  const std::optional<Suspension>& suspension() const { return suspension_; }

 private:
  void handle(const Exit& exception, const Registers& registers) override;
  std::int64_t serve(const mayfly_hypercall& hypercall) override;
  std::vector<Frame> backtrace(Registers registers, bool in_hypercall) const override;
  std::optional<Code> code_at(GuestAddress address) const override;
  std::uint64_t word_at(GuestAddress address) const override;

  void enter_engine(GuestAddress from, std::span<Value> results);
  std::int64_t sleep(Duration length);
  void call_host(const mayfly_hypercall& hypercall);
  std::int64_t grow_memory(Offset record, std::uint64_t pages);

  const Shape& shape_;
  Guest& guest_;
  TenantMemory& memory_;
  Call call_;
  Task task_;
  std::optional<Suspension> suspension_;
};

}  // namespace mayfly::core::wasm

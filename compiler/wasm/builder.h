#pragma once

#include <llvm/ADT/SmallVectorExtras.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <array>
#include <cstdint>

#include "wasm/module_limits.h"
#include "wasm/plan.h"

namespace mayfly::translator {

using llvm::BasicBlock;
using llvm::Value;
using Values = llvm::SmallVector<Value*, 4>;

// LLVM's numbers for x86's segments.
constexpr unsigned gs_space = 256;
constexpr unsigned fs_space = 257;

/// What %fs points at during a call. Keeping the instance here, and not in a register, leaves them all to the program.
struct CallContext {
  std::uint64_t instance;  ///< the address of the one that is running
  std::uint64_t origin;
  std::uint64_t memory;       ///< the address of the running instance's first mayfly_wasm_memory
  std::uint64_t memory_base;  ///< as in %gs
  std::uint64_t guard;        ///< the stack pointer at the innermost call in a `try`, or zero
  std::uint64_t thrown;       ///< the tag of an exception that is on its way to a `catch`, or zero
  /// An exception's values, and arguments or results that registers cannot hold. Their reader takes them at once.
  mayfly_wasm_slot values[limits::values.most];
};
static_assert(sizeof(CallContext) <= MAYFLY_WASM_CONTEXT_SIZE);

/// No access to one of these overlaps an access to another.
enum class Region : std::uint8_t { memory, context, values, instance, globals, tables, sizes, count };

/// An IRBuilder that knows where a tenant keeps things, and how to reach the engine.
class Builder : public llvm::IRBuilder<> {
 public:
  Builder(const Plan& whole, llvm::Module& part);

  const Plan& plan;
  llvm::Module& output;
  llvm::IntegerType* const i8 = getInt8Ty();
  llvm::IntegerType* const i32 = getInt32Ty();
  llvm::IntegerType* const i64 = getInt64Ty();
  llvm::PointerType* const pointer = getPtrTy();

  llvm::Type* type_of(wabt::Type type);
  static llvm::FixedVectorType* v128_of(llvm::Type* lane);
  Value* widen(Value* unsigned_integer) { return CreateZExt(unsigned_integer, i64); }

  // ---- Functions and control

  llvm::Function* declare(llvm::StringRef symbol, llvm::FunctionType* type);
  llvm::GlobalVariable* declare_constant(llvm::StringRef symbol, llvm::Type* type);
  void begin(llvm::Function* function);
  llvm::Function* function() const { return GetInsertBlock()->getParent(); }
  BasicBlock* new_block() const { return BasicBlock::Create(getContext(), "", function()); }
  /// A place in the frame, which `initial` fills as the function begins, if it is given.
  llvm::AllocaInst* variable(llvm::Type* type, Value* initial = nullptr) const;

  void rarely(Value* condition, llvm::function_ref<void()> body);
  /// Runs `body` with each number below `count`.
  void repeat(Value* count, llvm::function_ref<void(Value*)> body);
  void trap(Value* kind);
  void trap_if(Value* condition, mayfly_wasm_trap kind);
  /// Traps unless `count` items from `first` lie within `size`. All are unsigned, and the first two have 32 bits.
  void require_range(Value* first, Value* count, Value* size, mayfly_wasm_trap kind);

  // ---- The engine

  Value* call_service(mayfly_wasm_service service, llvm::ArrayRef<Value*> arguments);
  Value* hypercall(mayfly_wasm_request request, Value* a, Value* b = nullptr, Value* c = nullptr);

  // ---- State

  Value* plus(Value* address, Value* bytes) { return CreatePtrAdd(address, bytes); }
  Value* plus(Value* address, std::uint64_t bytes) { return plus(address, getInt64(bytes)); }
  llvm::LoadInst* load(Region region, llvm::Type* type, Value* address);
  /// What a tenant can see is written in the program's order, so that a trap finds it exactly as it should be.
  llvm::StoreInst* store(Region region, Value* value, Value* address);

  Value* in_context(std::uint64_t offset);
  Value* context_word(std::uint64_t offset, llvm::Type* type) {
    return load(Region::context, type, in_context(offset));
  }
  Value* context_value(Index index);
  Value* instance() { return context_word(offsetof(CallContext, instance), pointer); }
  Value* in_instance(std::uint64_t offset) { return plus(instance(), offset); }
  Value* instance_word(std::uint64_t offset) { return load(Region::instance, i64, in_instance(offset)); }
  /// Turns an offset in the instance into one from the origin, and that into an address.
  Value* from_origin(std::uint64_t in_instance) { return CreateAdd(instance_word(0), getInt64(in_instance)); }
  Value* in_tenant(Value* offset) { return plus(context_word(offsetof(CallContext, origin), pointer), offset); }
  /// What an export of this item would put in its link.
  Value* link_word(wabt::ExternalKind kind, Index item);
  /// `state` is the place in the instance that says whether it has been dropped.
  Value* size_of_segment(llvm::GlobalVariable* segment, std::uint64_t state);
  void drop_segment(std::uint64_t state) { store(Region::sizes, getInt8(1), in_instance(state)); }

 private:
  std::array<llvm::MDNode*, std::to_underlying(Region::count)> regions_{};
};

}  // namespace mayfly::translator

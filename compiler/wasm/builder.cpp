#include "wasm/builder.h"

#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/MDBuilder.h>

#include "wasm/refusal.h"
#include "wasm/symbols.h"

namespace mayfly::translator {

Builder::Builder(const Plan& whole, llvm::Module& part) : IRBuilder(part.getContext()), plan(whole), output(part) {
  llvm::MDBuilder metadata(getContext());
  llvm::MDNode* root = metadata.createTBAARoot("tenant");
  for (const auto [index, region] : llvm::enumerate(regions_)) {
    llvm::MDNode* type = metadata.createTBAAScalarTypeNode(std::to_string(index), root);
    region = metadata.createTBAAStructTagNode(type, type, 0);
  }
}

llvm::Type* Builder::type_of(wabt::Type type) {
  switch (type) {
    case wabt::Type::I32:
      return i32;
    case wabt::Type::I64:
    case wabt::Type::FuncRef:
    case wabt::Type::ExternRef:
      return i64;
    case wabt::Type::F32:
      return getFloatTy();
    case wabt::Type::F64:
      return getDoubleTy();
    case wabt::Type::V128:
      return v128_of(i32);
    default:
      refuse("the module is invalid: it uses an unknown type");
  }
}

llvm::FixedVectorType* Builder::v128_of(llvm::Type* lane) {
  return llvm::FixedVectorType::get(lane, 128 / lane->getScalarSizeInBits());
}

llvm::Function* Builder::declare(llvm::StringRef symbol, llvm::FunctionType* type) {
  auto* declared = llvm::cast<llvm::Function>(output.getOrInsertFunction(symbol, type).getCallee());
  declared->setDSOLocal(true);
  return declared;
}

llvm::GlobalVariable* Builder::declare_constant(llvm::StringRef symbol, llvm::Type* type) {
  llvm::GlobalVariable* declared = output.getOrInsertGlobal(symbol, type);
  declared->setConstant(true);
  declared->setDSOLocal(true);
  return declared;
}

void Builder::begin(llvm::Function* function) {
  function->setUWTableKind(llvm::UWTableKind::Async);
  function->addFnAttr("tune-cpu", plan.target.cpu);
  function->addFnAttr("no-builtins");
  function->addFnAttr("no-realign-stack");  // which would rule out tail calls
  function->addFnAttr("probe-stack", "inline-asm");
  function->addFnAttr("stack-probe-size", std::to_string(MAYFLY_WASM_STACK_GUARD / 4));
  SetInsertPoint(BasicBlock::Create(getContext(), "", function));
  SetCurrentDebugLocation({});
}

llvm::AllocaInst* Builder::variable(llvm::Type* type, Value* initial) const {
  BasicBlock& entry = function()->getEntryBlock();
  llvm::IRBuilder<> at_entry(&entry, entry.begin());
  llvm::AllocaInst* place = at_entry.CreateAlloca(type);
  if (initial) at_entry.CreateStore(initial, place);
  return place;
}

void Builder::rarely(Value* condition, llvm::function_ref<void()> body) {
  if (condition == getFalse()) return;
  BasicBlock* rare = new_block();
  BasicBlock* after = new_block();
  CreateCondBr(condition, rare, after, llvm::MDBuilder(getContext()).createUnlikelyBranchWeights());
  SetInsertPoint(rare);
  body();
  if (!GetInsertBlock()->getTerminator()) CreateBr(after);
  SetInsertPoint(after);
}

void Builder::repeat(Value* count, llvm::function_ref<void(Value*)> body) {
  BasicBlock* before = GetInsertBlock();
  BasicBlock* loop = new_block();
  BasicBlock* after = new_block();
  CreateCondBr(CreateIsNull(count), after, loop);
  SetInsertPoint(loop);
  llvm::PHINode* done = CreatePHI(i64, 2);
  done->addIncoming(getInt64(0), before);
  body(done);
  Value* next = CreateAdd(done, getInt64(1));
  done->addIncoming(next, GetInsertBlock());
  CreateCondBr(CreateICmpEQ(next, widen(count)), after, loop);
  SetInsertPoint(after);
}

void Builder::trap(Value* kind) {
  llvm::CallInst* call = CreateCall(declare(symbols::trap, llvm::FunctionType::get(getVoidTy(), i32, false)), kind);
  // Traps stay apart, so that a backtrace knows which inlined function each is from.
  for (const auto attribute :
       {llvm::Attribute::NoReturn, llvm::Attribute::NoUnwind, llvm::Attribute::Cold, llvm::Attribute::NoMerge})
    call->addFnAttr(attribute);
  CreateUnreachable();
}

void Builder::trap_if(Value* condition, mayfly_wasm_trap kind) {
  rarely(condition, [&] { trap(getInt32(kind)); });
}

void Builder::require_range(Value* first, Value* count, Value* size, mayfly_wasm_trap kind) {
  trap_if(CreateICmpUGT(CreateAdd(widen(first), widen(count)), widen(size)), kind);
}

Value* Builder::call_service(mayfly_wasm_service service, llvm::ArrayRef<Value*> arguments) {
  Value* slot = CreateIntToPtr(getInt64(MAYFLY_WASM_SERVICES + service * sizeof(std::uint64_t)), pointer);
  const auto types = llvm::map_to_vector(arguments, [](Value* argument) { return argument->getType(); });
  llvm::CallInst* call = CreateCall(llvm::FunctionType::get(i64, types, false), CreateLoad(pointer, slot), arguments);
  call->setDoesNotThrow();
  return call;
}

Value* Builder::hypercall(mayfly_wasm_request request, Value* a, Value* b, Value* c) {
  return call_service(MAYFLY_WASM_HYPERCALL, {getInt64(request), a, b ? b : getInt64(0), c ? c : getInt64(0)});
}

llvm::LoadInst* Builder::load(Region region, llvm::Type* type, Value* address) {
  llvm::LoadInst* access = CreateAlignedLoad(type, address, llvm::Align(1), region == Region::memory);
  access->setMetadata(llvm::LLVMContext::MD_tbaa, regions_.at(std::to_underlying(region)));
  return access;
}

llvm::StoreInst* Builder::store(Region region, Value* value, Value* address) {
  const bool is_seen = region != Region::context && region != Region::values;
  llvm::StoreInst* access = CreateAlignedStore(value, address, llvm::Align(1), is_seen);
  access->setMetadata(llvm::LLVMContext::MD_tbaa, regions_.at(std::to_underlying(region)));
  return access;
}

Value* Builder::in_context(std::uint64_t offset) {
  return plus(llvm::ConstantPointerNull::get(getPtrTy(fs_space)), offset);
}

// LLVM fuses a load and a store of one address into one instruction even if their segments differ. A value may pass
// between here and any constant address in memory, so this address must not look like a constant.
Value* Builder::context_value(Index index) {
  Value* start = in_context(0);
  auto* type = llvm::FunctionType::get(start->getType(), start->getType(), false);
  llvm::CallInst* hidden = CreateCall(llvm::InlineAsm::get(type, "", "=r,0", /*hasSideEffects=*/false), start);
  hidden->setDoesNotAccessMemory();
  hidden->setDoesNotThrow();
  hidden->addFnAttr(llvm::Attribute::WillReturn);
  return plus(hidden, offsetof(CallContext, values) + index * sizeof(mayfly_wasm_slot));
}

Value* Builder::link_word(wabt::ExternalKind kind, Index item) {
  const Layout& layout = plan.layout;
  if (kind == wabt::ExternalKind::Func) return from_origin(layout.descriptor(item));
  if (const auto link = layout.link_of(kind, item)) return instance_word(layout.link(*link));
  return from_origin(kind == wabt::ExternalKind::Global ? layout.global(item) : layout.tag(item));
}

Value* Builder::size_of_segment(llvm::GlobalVariable* segment, std::uint64_t state) {
  return CreateSelect(CreateIsNull(load(Region::sizes, i8, in_instance(state))),
                      getInt64(segment->getValueType()->getArrayNumElements()), getInt64(0));
}

}  // namespace mayfly::translator

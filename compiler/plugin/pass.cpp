// The half of the plugin that sees the IR, before anything is optimised. It saves the module as a unit, in which
// annotated functions are their real selves, and then gives their names to their stubs.
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Plugins/PassPlugin.h>
#include <llvm/Support/xxhash.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>
#include <mayfly/status.h>

#include "common/unit.h"
#include "common/uses.h"

namespace mayfly::compiler {
namespace {

/// The arguments of one call to mayfly_stub_bind, and the function that made it.
struct Binding {
  llvm::Function* body;
  llvm::Function* stub;
  llvm::GlobalVariable* link;
};

llvm::StringRef text_at(const llvm::Value* address) {
  llvm::StringRef text;
  llvm::getConstantStringInfo(address, text);
  return text;
}

std::vector<llvm::CallBase*> calls_to(llvm::Function* function) {
  std::vector<llvm::CallBase*> calls;
  if (function)
    for (llvm::User* user : function->users())
      if (auto* call = llvm::dyn_cast<llvm::CallBase>(user)) calls.push_back(call);
  return calls;
}

void erase_call(llvm::CallBase& call) {
  if (auto* invoke = llvm::dyn_cast<llvm::InvokeInst>(&call)) {
    llvm::IRBuilder<>(invoke).CreateBr(invoke->getNormalDest());
    invoke->getUnwindDest()->removePredecessor(invoke->getParent());
  }
  call.eraseFromParent();
}

/// Lets mayfly-ld check that the definition, in some other file, is annotated too.
void record_promise(const llvm::Function& declared, llvm::Module& module) {
  llvm::Type* byte = llvm::Type::getInt8Ty(module.getContext());
  auto* marker =
      llvm::cast<llvm::GlobalVariable>(module.getOrInsertGlobal(promise_prefix.str() + unique_name(declared, 0), byte));
  marker->setInitializer(llvm::Constant::getNullValue(byte));
  marker->setConstant(true);
  marker->setLinkage(llvm::GlobalValue::WeakAnyLinkage);
  marker->setVisibility(llvm::GlobalValue::HiddenVisibility);
}

/// Takes one entry of llvm.global.annotations, if it is ours.
bool take_annotation(const llvm::User& entry, llvm::Module& module) {
  auto [name, value] = text_at(entry.getOperand(1)).split(':');
  if (!name.starts_with("virtine") && !name.starts_with("mayfly.")) return false;
  llvm::Value* subject = entry.getOperand(0)->stripPointerCasts();
  if (auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(subject)) {
    std::uint64_t line = llvm::cast<llvm::ConstantInt>(entry.getOperand(3))->getZExtValue();
    variable->addAttribute(name, value);
    variable->addAttribute(fact::place, (text_at(entry.getOperand(2)) + ":" + llvm::Twine(line)).str());
  } else if (auto* function = llvm::dyn_cast<llvm::Function>(subject); function && function->isDeclarationForLinker()) {
    record_promise(*function, module);
  }
  return true;
}

/// Removes our annotations, which would hold back the optimiser, and leaves the program's own.
void take_annotations(llvm::Module& module) {
  for (llvm::Function& function : module)
    if (function.getIntrinsicID() == llvm::Intrinsic::var_annotation)
      for (llvm::CallBase* call : calls_to(&function))
        if (text_at(call->getArgOperand(1)).starts_with("virtine_")) erase_call(*call);

  if (llvm::GlobalVariable* list = module.getGlobalVariable("llvm.global.annotations")) {
    std::vector<llvm::Constant*> others;
    for (llvm::Value* entry : list->getInitializer()->operand_values())
      if (!take_annotation(*llvm::cast<llvm::User>(entry), module)) others.push_back(llvm::cast<llvm::Constant>(entry));
    if (others.empty()) {
      list->eraseFromParent();
    } else {
      list->replaceInitializer(
          llvm::ConstantArray::get(llvm::ArrayType::get(others[0]->getType(), others.size()), others));
    }
  }
  for (llvm::GlobalVariable& text : llvm::make_early_inc_range(module.globals())) {
    text.removeDeadConstantUsers();
    if (text.hasPrivateLinkage() && text.getSection() == "llvm.metadata" && text.use_empty()) text.eraseFromParent();
  }
}

std::vector<Binding> take_bindings(llvm::Module& module) {
  std::vector<Binding> bindings;
  for (llvm::CallBase* call : llvm::reverse(calls_to(module.getFunction("mayfly_stub_bind")))) {
    llvm::Function* body = call->getFunction();
    auto* config = llvm::dyn_cast<llvm::Constant>(call->getArgOperand(4));
    if (!config) {
      module.getContext().emitError(call, "virtine_config needs a constant at file scope");
      continue;
    }
    llvm::Metadata* operands[] = {llvm::MDString::get(module.getContext(), text_at(call->getArgOperand(0))),
                                  llvm::ValueAsMetadata::get(body), llvm::ValueAsMetadata::get(call->getArgOperand(2)),
                                  llvm::ValueAsMetadata::get(config)};
    if (!body->hasAvailableExternallyLinkage())
      module.getOrInsertNamedMetadata(functions_metadata)->addOperand(llvm::MDNode::get(module.getContext(), operands));
    bindings.push_back({body, llvm::cast<llvm::Function>(call->getArgOperand(1)),
                        llvm::cast<llvm::GlobalVariable>(call->getArgOperand(3))});
    erase_call(*call);
  }
  return bindings;
}

/// Marks the globals that the host may change. The others still hold their initial values at any call.
void mark_host_writes(llvm::Module& module, llvm::ArrayRef<Binding> bindings) {
  GlobalSet bodies;
  for (const Binding& binding : bindings) bodies.insert(binding.body);
  std::vector<const llvm::GlobalValue*> roots;
  for (const llvm::GlobalValue& global : module.global_values())
    if (bindings.empty() || !global.hasLocalLinkage()) roots.push_back(&global);
  for (const Binding& binding : bindings) roots.push_back(binding.stub);
  GlobalSet on_host = bindings.empty() ? GlobalSet(roots.begin(), roots.end()) : reachable_from(roots, bodies);

  for (llvm::GlobalVariable& variable : module.globals())
    if (!variable.isConstant() && !variable.getName().starts_with("llvm.") &&
        (variable.hasSection() || find_writer(variable, on_host)))
      variable.addAttribute(fact::host_writes);
}

std::uint64_t embed_unit(llvm::Module& module) {
  llvm::SmallVector<char, 0> bitcode;
  llvm::BitcodeWriter writer(bitcode);
  writer.writeModule(module);
  writer.writeStrtab();
  UnitHeader header{unit_version, llvm::xxh3_64bits(llvm::toStringRef(bitcode)), bitcode.size()};
  bitcode.insert(bitcode.begin(), reinterpret_cast<char*>(&header), reinterpret_cast<char*>(&header + 1));
  llvm::embedBufferInModule(module, {llvm::toStringRef(bitcode), ""}, unit_section);
  return header.id;
}

/// Gives each global that a call may have to copy a symbol that outlasts optimisation, and that mayfly-ld can name.
void pin_globals(llvm::Module& module, std::uint64_t unit_id) {
  std::vector<llvm::GlobalValue*> discardable;
  for (llvm::GlobalVariable& variable : module.globals()) {
    if (!variable.hasAttribute(fact::host_writes) || !is_copyable(variable)) continue;
    if (variable.hasLocalLinkage()) {
      auto* alias =
          llvm::GlobalAlias::create(llvm::GlobalValue::ExternalLinkage, unique_name(variable, unit_id), &variable);
      alias->setVisibility(llvm::GlobalValue::HiddenVisibility);
      alias->setThreadLocalMode(variable.getThreadLocalMode());
      alias->setLinkage(llvm::GlobalValue::WeakODRLinkage);
    } else if (variable.hasLinkOnceLinkage()) {
      discardable.push_back(&variable);
    }
  }
  if (!discardable.empty()) llvm::appendToCompilerUsed(module, discardable);
}

void swap_in_stub(const Binding& binding, std::uint64_t unit_id) {
  auto [body, stub, link] = binding;
  llvm::Module& module = *body->getParent();
  link->setName(link_symbol(*body, unit_id));
  link->setVisibility(llvm::GlobalValue::HiddenVisibility);
  if (body->hasAvailableExternallyLinkage()) {
    body->deleteBody();
    stub->deleteBody();
    return;
  }

  body->replaceAllUsesWith(stub);
  stub->takeName(body);
  stub->setLinkage(body->getLinkage());
  stub->setVisibility(body->getVisibility());
  stub->setDSOLocal(body->isDSOLocal());
  stub->setComdat(body->getComdat());
  stub->removeFnAttr(llvm::Attribute::NoUnwind);  // a C++ caller can catch the failure of a C function

  // Nothing can call the body now. It stays so that the host links the same archive members as it would have.
  body->setName(stub->getName() + ".guest");
  body->setLinkage(llvm::GlobalValue::InternalLinkage);
  llvm::appendToCompilerUsed(module, {body});
}

/// A failure reaches a C virtine_try by longjmp, which would lose what its expression had stored in registers. Locals
/// whose addresses seem to have escaped stay in memory instead.
void keep_locals_in_memory(llvm::CallBase& begin) {
  llvm::SmallSetVector<llvm::BasicBlock*, 8> blocks;
  llvm::SmallSetVector<llvm::Value*, 8> locals;
  auto ends_scope = [&](const llvm::Instruction& instruction) {
    const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction);
    return call && call->getCalledOperand()->getName() == "mayfly_try_end" &&
           call->getArgOperand(0) == begin.getArgOperand(0);
  };
  blocks.insert_range(llvm::successors(begin.getParent()));
  for (std::size_t next = 0; next < blocks.size(); ++next) {
    if (llvm::any_of(*blocks[next], ends_scope)) continue;
    blocks.insert_range(llvm::successors(blocks[next]));
    for (llvm::Instruction& instruction : *blocks[next])
      for (llvm::Value* operand : instruction.operand_values()) {
        auto* local = llvm::dyn_cast<llvm::AllocaInst>(llvm::getUnderlyingObject(operand));
        if (local && local->isStaticAlloca() && instruction.mayWriteToMemory()) locals.insert(local);
      }
  }
  llvm::IRBuilder<> builder(&begin);
  auto* escape = llvm::InlineAsm::get(llvm::FunctionType::get(builder.getVoidTy(), builder.getPtrTy(), false), "",
                                      "r,~{memory}", /*hasSideEffects=*/true);
  for (llvm::Value* local : locals) builder.CreateCall(escape, local);
}

void strip_lines_for_guests(llvm::Module& module) {
  const llvm::NamedMDNode* units = module.getNamedMetadata("llvm.dbg.cu");
  if (units && units->getNumOperands() == 1 &&
      llvm::cast<llvm::DICompileUnit>(units->getOperand(0))->getFlags() == lines_for_guests)
    llvm::StripDebugInfo(module);
}

struct UnitPass : llvm::PassInfoMixin<UnitPass> {
  static bool isRequired() { return true; }

  static llvm::PreservedAnalyses run(llvm::Module& module, llvm::ModuleAnalysisManager&) {
    auto is_unit = [](const llvm::GlobalVariable& variable) { return variable.getSection() == unit_section; };
    if (llvm::any_of(module.globals(), is_unit)) return llvm::PreservedAnalyses::all();

    take_annotations(module);
    std::vector<Binding> bindings = take_bindings(module);
    mark_host_writes(module, bindings);
    if (const llvm::Triple& target = module.getTargetTriple(); target.isX86_64() && target.isOSBinFormatELF()) {
      std::uint64_t unit_id = embed_unit(module);
      pin_globals(module, unit_id);
      for (const Binding& binding : bindings) swap_in_stub(binding, unit_id);
    }
    if (llvm::NamedMDNode* functions = module.getNamedMetadata(functions_metadata)) functions->eraseFromParent();
    strip_lines_for_guests(module);
    for (llvm::CallBase* begin : calls_to(module.getFunction("mayfly_try_begin"))) keep_locals_in_memory(*begin);
    return llvm::PreservedAnalyses::none();
  }
};

}  // namespace
}  // namespace mayfly::compiler

extern "C" MAYFLY_API llvm::PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "mayfly", "1", [](llvm::PassBuilder& builder) {
            builder.registerPipelineStartEPCallback([](llvm::ModulePassManager& passes, llvm::OptimizationLevel) {
              passes.addPass(mayfly::compiler::UnitPass());
            });
          }};
}

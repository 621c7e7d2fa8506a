#include "linker/guest_module.h"

#include <llvm/IR/IRBuilder.h>
#include <llvm/Transforms/Utils/Cloning.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>
#include <mayfly/abi.h>

#include "common/unit.h"
#include "linker/backend.h"

namespace mayfly::compiler {
namespace {

using llvm::GlobalValue;

/// Makes a global of the same kind, name and attributes, as yet without contents.
GlobalValue* declare_like(const GlobalValue& original, llvm::Module& module) {
  auto linkage = GlobalValue::ExternalLinkage;
  std::string name = unique_name(original, 0);
  if (original.hasLocalLinkage()) name = original.getName();
  if (const auto* function = llvm::dyn_cast<llvm::Function>(&original)) {
    auto* copy = llvm::Function::Create(function->getFunctionType(), linkage, name, module);
    copy->setCallingConv(function->getCallingConv());
    copy->setAttributes(function->getAttributes());
    return copy;
  }
  if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&original)) {
    auto* copy =
        new llvm::GlobalVariable(module, variable->getValueType(), variable->isConstant(), linkage, nullptr, name);
    copy->copyAttributesFrom(variable);
    return copy;
  }
  if (llvm::isa<llvm::GlobalIFunc>(original))
    return llvm::GlobalIFunc::create(original.getValueType(), 0, linkage, name, nullptr, &module);
  auto* alias = llvm::GlobalAlias::create(original.getValueType(), 0, linkage, name, &module);
  alias->setThreadLocalMode(original.getThreadLocalMode());
  return alias;
}

class Gatherer {
 public:
  Gatherer(const Reach& reach, llvm::Module& module) : reach_(reach), module_(module) {
    // Local names come last, so that they are the ones to give way in a clash.
    for (const GlobalValue* global : reach.definitions)
      if (!global->hasLocalLinkage()) copies_[global] = declare_like(*global, module);
    for (const GlobalValue* reference : reach.references) map_reference(*reference);
    for (const GlobalValue* global : reach.definitions)
      if (global->hasLocalLinkage()) copies_[global] = declare_like(*global, module);

    // Functions come first, since a variable may hold the addresses of their labels.
    for (const GlobalValue* global : reach.definitions)
      if (const auto* function = llvm::dyn_cast<llvm::Function>(global)) copy_body(*function);
    for (const GlobalValue* global : reach.definitions) finish(*global);
    for (const Unit* unit : reach.assembly) module.appendModuleInlineAsm(unit->module->getModuleInlineAsm());
  }

  template <class T = GlobalValue>
  T* copy_of(const GlobalValue& original) {
    return llvm::cast<T>(copies_[&original]);
  }

 private:
  void map_reference(const GlobalValue& reference) {
    if (const GlobalValue* definition = reach_.definition(reference)) {
      copies_[&reference] = copy_of(*definition);
      return;
    }
    GlobalValue* declared = module_.getNamedValue(unique_name(reference, 0));
    if (!declared) {
      declared = declare_like(reference, module_);
      declared->setLinkage(GlobalValue::ExternalWeakLinkage);
    }
    if (!reference.hasExternalWeakLinkage()) declared->setLinkage(GlobalValue::ExternalLinkage);
    copies_[&reference] = declared;
  }

  void copy_body(const llvm::Function& function) {
    auto* copy = copy_of<llvm::Function>(function);
    for (auto [from, to] : llvm::zip(function.args(), copy->args())) copies_[&from] = &to;
    llvm::SmallVector<llvm::ReturnInst*> returns;
    llvm::CloneFunctionInto(copy, &function, copies_, llvm::CloneFunctionChangeType::DifferentModule, returns);
    copy->addFnAttr("probe-stack", "inline-asm");  // a large frame must not step over the stack's guard
  }

  void finish(const GlobalValue& original) {
    GlobalValue* copy = copy_of(original);
    auto contents = [&] { return llvm::MapValue(llvm::cast<llvm::Constant>(original.getOperand(0)), copies_); };
    if (auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(copy)) {
      variable->setInitializer(contents());
    } else if (!llvm::isa<llvm::Function>(copy)) {
      copy->setOperand(0, contents());
    }

    copy->setVisibility(GlobalValue::DefaultVisibility);
    if (original.hasAvailableExternallyLinkage() || original.hasPrivateLinkage()) {
      copy->setLinkage(original.getLinkage());
    } else if (!reach_.named_by_native.contains(copy->getName())) {
      copy->setLinkage(GlobalValue::InternalLinkage);
    } else if (original.hasLocalLinkage()) {
      copy->setLinkage(GlobalValue::InternalLinkage);
      if (!reach_.assembly.empty()) llvm::appendToCompilerUsed(module_, {copy});
    } else if (original.isWeakForLinker()) {
      copy->setLinkage(GlobalValue::WeakODRLinkage);
    }
    copy->setDSOLocal(true);
  }

  const Reach& reach_;
  llvm::Module& module_;
  llvm::ValueToValueMapTy copies_;
};

void add_record(llvm::Module& module, const std::string& name, llvm::Constant* entry) {
  mayfly_record record{.version = MAYFLY_ABI_VERSION, .types = {MAYFLY_TYPE_OPAQUE}};
  name.copy(record.name, sizeof record.name - 1);
  llvm::StringRef bytes(reinterpret_cast<const char*>(&record), sizeof record);
  llvm::Constant* contents = llvm::ConstantStruct::getAnon(
      {llvm::ConstantDataArray::getString(module.getContext(), bytes.take_front(offsetof(mayfly_record, entry)), false),
       entry,
       llvm::ConstantDataArray::getString(module.getContext(), bytes.drop_front(offsetof(mayfly_record, name)),
                                          false)});
  auto* variable =
      new llvm::GlobalVariable(module, contents->getType(), true, GlobalValue::PrivateLinkage, contents, "record");
  variable->setSection(MAYFLY_EXPORTS_SECTION);
  variable->setAlignment(llvm::Align::Of<mayfly_record>());
  llvm::appendToUsed(module, {variable});
}

bool uses_standard_streams(const llvm::Module& module) {
  static constexpr llvm::StringLiteral streams[] = {"_ZSt3cin",  "_ZSt4cout",  "_ZSt4cerr",  "_ZSt4clog",
                                                    "_ZSt4wcin", "_ZSt5wcout", "_ZSt5wcerr", "_ZSt5wclog"};
  return llvm::any_of(streams, [&](llvm::StringRef stream) { return module.getNamedValue(stream); });
}

llvm::Function* add_start_up(llvm::Module& module, llvm::ArrayRef<GlobalValue*> steps) {
  llvm::IRBuilder<> builder(module.getContext());
  auto* type = llvm::FunctionType::get(builder.getVoidTy(), false);
  auto* function = llvm::Function::Create(type, GlobalValue::ExternalLinkage, "mayfly_guest_start_up", module);
  function->setUWTableKind(llvm::UWTableKind::Default);
  builder.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", function));
  // libstdc++ leaves this to a constructor in each file that includes <iostream>, and those do not run in guests.
  if (uses_standard_streams(module))
    builder.CreateCall(module.getOrInsertFunction("_ZNSt8ios_base4InitC1Ev", builder.getVoidTy(), builder.getPtrTy()),
                       builder.CreateAlloca(builder.getInt8Ty()));
  for (GlobalValue* step : steps) builder.CreateCall(type, step)->setIsNoInline();
  builder.CreateRetVoid();
  return function;
}

}  // namespace

GuestModule make_guest_module(Program& program, const Plan& plan, const Reach& reach) {
  GuestModule guest{.module = new_module(program.units.context())};
  llvm::Module& module = *guest.module;
  module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
  module.addModuleFlag(llvm::Module::Max, "Dwarf Version", 4);
  module.setUwtable(llvm::UWTableKind::Default);

  Gatherer gatherer(reach, module);
  for (const GlobalValue* global : reach.definitions)
    if (const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(global))
      guest.variables[variable] = gatherer.copy_of<llvm::GlobalVariable>(*variable);
  for (const PlannedFunction& function : plan.functions) {
    auto* entry = gatherer.copy_of<llvm::Function>(*function.entry);
    entry->setName("mayfly_entry");
    add_record(module, function.name, entry);
    // The function keeps a frame of its own, and so its name in a backtrace.
    for (llvm::User* user : gatherer.copy_of(*function.body)->users())
      if (auto* call = llvm::dyn_cast<llvm::CallBase>(user); call && call->getFunction() == entry)
        call->setIsNoInline();
  }

  llvm::SmallVector<GlobalValue*> steps;
  for (const llvm::Function* constructor : reach.constructors) steps.push_back(gatherer.copy_of(*constructor));
  if (plan.init) steps.push_back(gatherer.copy_of(*plan.init));
  guest.start_up = add_start_up(module, steps);
  return guest;
}

}  // namespace mayfly::compiler

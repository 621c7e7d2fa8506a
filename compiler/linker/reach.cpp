#include "linker/reach.h"

#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/Object/ModuleSymbolTable.h>

#include "common/unit.h"
#include "common/uses.h"

namespace mayfly::compiler {
namespace {

/// clang initialises each C++ global in a function of its own. Others may use the variable, but only later.
const llvm::Function& constructor_of(const llvm::GlobalVariable& variable) {
  for (const llvm::Function& function : *variable.getParent()) {
    if (!function.getName().starts_with("__cxx_global_var_init")) continue;
    for (const llvm::Instruction& instruction : llvm::instructions(function)) {
      const llvm::Value* target = llvm::getLoadStorePointerOperand(&instruction);
      if (const auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction); call && !call->arg_empty())
        target = call->getArgOperand(0);
      if (llvm::isa<llvm::PHINode>(instruction)) target = instruction.getOperand(0);  // a loop over an array
      if (target && instruction.getOpcode() != llvm::Instruction::Load &&
          llvm::getUnderlyingObject(target) == &variable)
        return function;
    }
  }
  fail(variable.getAttribute(fact::place).getValueAsString() + ": cannot find the initialiser of '" +
       llvm::demangle(variable.getName()) + "'; make it a static variable of a function");
}

std::size_t position_of(const llvm::Function& function) {
  return std::distance(function.getParent()->begin(), function.getIterator());
}

}  // namespace

const llvm::GlobalValue* find_definition(Program& program, llvm::StringRef symbol) {
  const Object* provider = program.libraries.provider(symbol);
  if (!provider) return nullptr;
  const llvm::GlobalValue* found = nullptr;
  for (const Unit& unit : program.units.in(*provider))
    for (const std::string& name : {symbol.str(), "\1" + symbol.str()})
      if (const llvm::GlobalValue* global = unit.module->getNamedValue(name);
          global && !global->isDeclarationForLinker() && !global->hasLocalLinkage() &&
          (!found || found->isWeakForLinker()))
        found = global;
  return found;
}

bool belongs_to_guest(const llvm::GlobalVariable& variable) {
  llvm::StringRef name = variable.getName();
  if (name.empty() || name == "__tls_guard" || variable.hasAttribute(fact::is_private) ||
      variable.hasAttribute(fact::from_library))
    return true;
  // A guard, or a temporary that a reference keeps alive, goes with its variable.
  if (!name.consume_front("_ZGV") && !(name.consume_front("_ZGR") && name.consume_back("_"))) return false;
  const llvm::Module& module = *variable.getParent();
  const llvm::GlobalVariable* subject = module.getNamedGlobal("_Z" + name.str());
  if (!subject) subject = module.getNamedGlobal(name.drop_while(llvm::isDigit));
  return subject && belongs_to_guest(*subject);
}

Reach::Reach(Program& program, const Plan& plan) : program_(program), plan_(plan) {
  for (const PlannedFunction& function : plan.functions) {
    define(*function.body);
    define(*function.entry);
  }
  if (plan.init) follow(*plan.init);
  drain();
  // The C library's start-up may lead back to the program, which can replace malloc.
  auto is_standard = [&](const Object* object) { return program.libraries.standard().contains(object->input); };
  if (llvm::any_of(native_objects, is_standard)) follow_symbol("__libc_start_main", false);
  drain();

  const auto& objects = program.host.objects();
  std::ranges::sort(constructors, {}, [&](const llvm::Function* constructor) {
    const Unit& unit = program.units.of(*constructor);
    return std::tuple(llvm::find(objects, unit.object) - objects.begin(), unit.id, position_of(*constructor));
  });
}

const llvm::GlobalValue* Reach::definition(const llvm::GlobalValue& reference) const {
  return reference.hasLocalLinkage() ? &reference : by_name_.lookup(unique_name(reference, 0));
}

void Reach::drain() {
  while (next_definition_ < definitions.size() || next_object_ < native_objects.size()) {
    if (next_definition_ < definitions.size()) {
      for_each_reference(*definitions[next_definition_++], [&](const llvm::GlobalValue& next) { follow(next); });
      continue;
    }
    const Object& object = *native_objects[next_object_++];
    for (const Symbol& symbol : object.symbols) {
      if (!symbol.defined && !symbol.weak && !program_.libraries.provider(symbol.name))
        program_.libraries.add_dependencies(*object.input);
      follow_native(symbol);
    }
  }
}

void Reach::define(const llvm::GlobalValue& global) {
  if (!definitions.insert(&global)) return;
  if (!global.hasLocalLinkage()) by_name_[unique_name(global, 0)] = &global;
  const auto* variable = llvm::dyn_cast<llvm::GlobalVariable>(&global);
  if (variable && variable->hasAttribute(fact::constructed) && belongs_to_guest(*variable) &&
      !variable->isThreadLocal() && !variable->isConstant()) {
    constructors.push_back(&constructor_of(*variable));
    define(*constructors.back());
  }
}

void Reach::follow(const llvm::GlobalValue& reference) {
  if (reference.hasLocalLinkage()) {
    define(reference);
    return;
  }
  if (!references.insert(&reference) || reference.getName().starts_with("llvm.")) return;
  std::string symbol = unique_name(reference, 0);
  if (by_name_.contains(symbol)) return;
  if (reference.isDeclaration() && (symbol.starts_with("__start_") || symbol.starts_with("__stop_")))
    fail(plan_.title() + " reaches '" + symbol + "', but a guest holds only those parts of a section that it names");
  if (reference.isDeclaration() && program_.command.redefined_symbols.contains(symbol))
    fail(plan_.title() + " reaches '" + symbol + "', but --wrap and --defsym do not apply to guests");

  if (reference.hasLinkOnceLinkage() || reference.hasWeakODRLinkage()) {
    define(reference);
    return;
  }
  follow_symbol(symbol, reference.hasExternalWeakLinkage());
  if (by_name_.contains(symbol)) return;
  // A body that is only there to be inlined stays, beside the native one.
  if (reference.hasAvailableExternallyLinkage()) define(reference);
  if (const Input* library = program_.libraries.library_without_static_form(symbol);
      library && !reference.hasExternalWeakLinkage() && !program_.host.resolution(symbol).weak)
    missing[symbol] = library;
}

void Reach::follow_native(const Symbol& symbol) {
  if (!symbol.defined || symbol.weak) named_by_native.insert(symbol.name);
  if (!symbol.defined) {
    follow_symbol(symbol.name, symbol.weak);
    return;
  }
  // A weak definition gives way to one that the host preferred.
  const HostLink::Resolution& on_host = program_.host.resolution(symbol.name);
  if (symbol.weak && on_host.definer && !on_host.weak && !is_shared(*on_host.definer)) follow_symbol(symbol.name, true);
}

void Reach::follow_symbol(llvm::StringRef symbol, bool weak) {
  // A weak reference brings in nothing, but sees what the host has linked.
  if (weak && !program_.host.resolution(symbol).definer) return;
  if (by_name_.contains(symbol) || llvm::is_contained(runtime_symbols, symbol) || !followed_.insert(symbol).second)
    return;

  const Object* provider = program_.libraries.provider(symbol);
  if (!provider) {
    followed_.erase(symbol);  // pkg-config may yet name its library
    const Input* library = program_.libraries.library_without_static_form(symbol);
    if (library && !weak) missing[symbol.str()] = library;
  } else if (program_.units.in(*provider).empty()) {
    native_objects.insert(provider);
  } else if (const llvm::GlobalValue* found = find_definition(program_, symbol)) {
    define(*found);
  } else {
    follow_assembly(*provider, symbol);
  }
}

void Reach::follow_assembly(const Object& object, llvm::StringRef symbol) {
  for (const Unit& unit : program_.units.in(object)) {
    std::vector<Symbol> symbols;
    llvm::ModuleSymbolTable::CollectAsmSymbols(*unit.module, [&](llvm::StringRef name, std::uint32_t flags) {
      symbols.push_back({name.str(), !(flags & llvm::object::BasicSymbolRef::SF_Undefined), false});
    });
    if (llvm::none_of(symbols, [&](const Symbol& own) { return own.defined && own.name == symbol; })) continue;
    assembly.insert(&unit);
    for (const Symbol& own : symbols) {
      follow_native(own);
      if (const llvm::GlobalValue* global = unit.module->getNamedValue(own.name); global && !own.defined)
        follow(*global);
    }
    return;
  }
  fail(plan_.title() + " reaches '" + symbol + "' in " + object.name +
       ", where code from mayfly-cc and from other tools "
       "has been merged; link the parts separately, or from an archive");
}

}  // namespace mayfly::compiler

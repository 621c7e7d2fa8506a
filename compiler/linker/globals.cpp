#include "linker/globals.h"

#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "common/unit.h"
#include "common/uses.h"
#include "linker/backend.h"

namespace mayfly::compiler {
namespace {

std::string readable_name(const llvm::GlobalVariable& variable) { return llvm::demangle(variable.getName()); }

bool object_may_write(Program& program, const Object& object, llvm::StringRef symbol) {
  bool is_known = false;
  if (!is_shared(object))
    for (const Unit& unit : program.units.in(object))
      if (const llvm::GlobalVariable* variable = unit.module->getGlobalVariable(symbol)) {
        if (variable->hasAttribute(fact::host_writes)) return true;
        is_known = true;
      }
  return !is_known;
}

bool host_may_write(Program& program, const llvm::GlobalVariable& variable) {
  const Object& object = *program.units.of(variable).object;
  if (variable.hasAttribute(fact::host_writes) && (variable.hasLocalLinkage() || variable.hasHiddenVisibility())) {
    if (program.libraries.is_static_form(*object.input) && !program.host.objects().contains(&object)) return true;
    if (variable.hasLocalLinkage()) return program.host.objects().contains(&object);
  }
  if (variable.hasLocalLinkage()) return false;

  std::string symbol = unique_name(variable, 0);
  const HostLink::Resolution& resolution = program.host.resolution(symbol);
  if (resolution.definer && program.command.exports_symbols && !variable.hasHiddenVisibility()) return true;
  return llvm::any_of(resolution.mentions,
                      [&](const Object* user) { return object_may_write(program, *user, symbol); });
}

std::string why_not_copied(Program& program, const llvm::GlobalVariable& variable, llvm::StringRef symbol) {
  if (variable.hasAttribute(fact::pointer))
    return "the host may change the pointer '" + variable.getAttribute(fact::pointer).getValueAsString().str() +
           "', and the host's addresses mean nothing in a guest. Make it const, pass what it points to as an argument, "
           "or mark it virtine_private";
  if (variable.hasAttribute(fact::constructed))
    return "each thread constructs it when first needed. Mark it virtine_private";
  if (!is_copyable(variable)) return "it holds a pointer. Make it const, or mark it virtine_private";
  if (!program.host.resolution(symbol).definer)
    return "the host's is hidden inside the shared form of " + program.units.of(variable).object->input->file_name() +
           ". Link that library statically, or mark the variable virtine_private";
  return {};
}

std::string place_of(Program& program, const llvm::GlobalVariable& variable) {
  return variable.hasAttribute(fact::place) ? variable.getAttribute(fact::place).getValueAsString().str()
                                            : program.units.of(variable).module->getSourceFileName();
}

/// Lets find_writer follow addresses through locals and the C library. This must also cover code built with -O0.
void simplify_for_analysis(llvm::Module& module) {
  for (llvm::Function& function : module) {
    if (function.isDeclaration() || function.callsFunctionThatReturnsTwice()) continue;
    std::vector<llvm::AllocaInst*> locals;
    for (llvm::Instruction& instruction : function.getEntryBlock())
      if (auto* local = llvm::dyn_cast<llvm::AllocaInst>(&instruction); local && llvm::isAllocaPromotable(local))
        locals.push_back(local);
    llvm::DominatorTree dominators(function);
    llvm::PromoteMemToReg(locals, dominators);
  }
  run_passes(module, "inferattrs");
}

[[noreturn]] void refuse_start_up_write(const Plan& plan, const llvm::GlobalVariable& variable,
                                        const llvm::User& writer) {
  const auto* instruction = llvm::dyn_cast<llvm::Instruction>(&writer);
  const llvm::DILocation* location = instruction ? instruction->getDebugLoc().get() : nullptr;
  fail((location ? location->getFilename().str() + ":" + std::to_string(location->getLine()) + ": " : "") +
       "the .init of " + plan.title() + " may write the global '" + readable_name(variable) +
       "', which calls take from the host. Mark it virtine_private, or const if it is only read");
}

/// A call brings its own thread's value, so the guest needs just the one.
void make_process_wide(llvm::GlobalVariable& variable) {
  variable.setThreadLocal(false);
  for (llvm::User* user : llvm::make_early_inc_range(variable.users())) {
    auto* call = llvm::dyn_cast<llvm::IntrinsicInst>(user);
    if (!call || call->getIntrinsicID() != llvm::Intrinsic::threadlocal_address) continue;
    call->replaceAllUsesWith(&variable);
    call->eraseFromParent();
  }
}

std::vector<std::uint64_t> layout_of(const llvm::GlobalVariable& variable, std::uint64_t size) {
  if (!variable.hasAttribute(fact::layout)) return {size};
  std::vector<std::uint64_t> words;
  for (llvm::StringRef word : llvm::split(variable.getAttribute(fact::layout).getValueAsString(), ','))
    words.push_back(std::stoull(word.str()));
  return words;
}

}  // namespace

std::vector<HostGlobal> settle_globals(Program& program, const Plan& plan, const Reach& reach, GuestModule& guest) {
  simplify_for_analysis(*guest.module);
  GlobalSet at_start_up = reachable_from({guest.start_up});
  GlobalSet everything;
  for (const llvm::GlobalValue& global : guest.module->global_values()) everything.insert(&global);

  std::vector<HostGlobal> globals;
  for (auto [original, copy] : guest.variables) {
    if (original->isConstant() || original->isDeclarationForLinker() || belongs_to_guest(*original)) continue;
    if (const llvm::User* writer = find_writer(*copy, at_start_up)) refuse_start_up_write(plan, *original, *writer);
    std::uint64_t size = guest.module->getDataLayout().getTypeAllocSize(copy->getValueType());
    if (size == 0 || !host_may_write(program, *original)) continue;

    HostGlobal global{
        .name = readable_name(*original),
        .symbol = unique_name(*original, program.units.of(*original).id),
        .size = size,
        .layout = layout_of(*original, size),
        .is_thread_local = original->isThreadLocal(),
        .guest_may_write = reach.named_by_native.contains(copy->getName()) || find_writer(*copy, everything),
        .read_at_start_up = at_start_up.contains(copy)};
    if (std::string reason = why_not_copied(program, *original, global.symbol); !reason.empty())
      global.problem = place_of(program, *original) + ": " + plan.title() + " reaches the global '" + global.name +
                       "', which cannot be copied into a guest: " + reason;

    copy->setName(global.symbol);
    if (copy->hasLocalLinkage()) copy->setLinkage(llvm::GlobalValue::ExternalLinkage);
    copy->setExternallyInitialized(true);
    if (global.is_thread_local) make_process_wide(*copy);
    if (global.read_at_start_up) copy->setSection(".data." + global.symbol);  // gives it bytes in the file
    globals.push_back(std::move(global));
  }
  return globals;
}

}  // namespace mayfly::compiler

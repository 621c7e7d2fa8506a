#include "linker/plan.h"

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/Constants.h>
#include <mayfly/abi.h>
#include <virtine.h>

#include "common/unit.h"
#include "linker/reach.h"

namespace mayfly::compiler {
namespace {

struct Config {
  std::pair<const llvm::GlobalValue*, std::uint64_t> address;
  bool keep_state = false;
  const llvm::GlobalValue* init = nullptr;
};

Config read_config(Program& program, const llvm::Constant& pointer, const llvm::DataLayout& layout,
                   llvm::StringRef function) {
  if (pointer.isNullValue()) return {};
  llvm::APInt offset(64, 0);
  const auto* named =
      llvm::dyn_cast<llvm::GlobalValue>(pointer.stripAndAccumulateConstantOffsets(layout, offset, true));
  if (named && named->isDeclarationForLinker()) named = find_definition(program, named->getName());
  const auto* variable = llvm::dyn_cast_if_present<llvm::GlobalVariable>(named);
  if (!variable || !variable->isConstant())
    fail("the config of '" + function +
         "' must be const, with a constant initialiser, in a file compiled by mayfly-cc");

  auto member = [&](llvm::Type* type, std::size_t at) {
    auto* contents = const_cast<llvm::Constant*>(variable->getInitializer());
    return llvm::ConstantFoldLoadFromConst(contents, type, offset + at, layout);
  };
  llvm::LLVMContext& context = pointer.getContext();
  const llvm::Constant* keep_state =
      member(llvm::Type::getInt8Ty(context), offsetof(struct virtine_config, keep_state));
  const llvm::Constant* init = member(llvm::PointerType::getUnqual(context), offsetof(struct virtine_config, init));
  return {{variable, offset.getZExtValue()},
          keep_state && keep_state->isOneValue(),
          llvm::dyn_cast_if_present<llvm::GlobalValue>(init)};
}

void add_function(Plan& plan, PlannedFunction function) {
  function.name.resize(std::min<std::size_t>(function.name.size(), MAYFLY_NAME_SIZE - 12));
  if (llvm::any_of(plan.functions, [&](const PlannedFunction& other) { return other.name == function.name; }))
    function.name += "#" + std::to_string(plan.functions.size());
  plan.functions.push_back(std::move(function));
}

/// The links that `object` refers to, less those of functions that another object's definition overrides.
llvm::StringSet<> links_of(const Object& object, const HostLink& host) {
  llvm::StringSet<> links;
  for (const Symbol& symbol : object.symbols) {
    llvm::StringRef function = symbol.name;
    if (!function.consume_front(link_prefix) || is_shared(object)) continue;
    const Object* definer = host.resolution(function).definer;
    if (definer == &object || !llvm::is_contained(host.resolution(symbol.name).mentions, definer))
      links.insert(symbol.name);
  }
  return links;
}

}  // namespace

std::string Plan::title() const {
  return llvm::join(llvm::map_range(functions, [](const auto& function) { return "'" + function.name + "'"; }), ", ");
}

std::vector<Plan> plan_images(Program& program) {
  std::vector<Plan> plans;
  std::map<decltype(Config::address), std::size_t> shared_plans;
  llvm::StringSet<> planned;
  for (const Object* object : program.host.objects()) {
    llvm::StringSet<> links = links_of(*object, program.host);
    if (links.empty()) continue;
    if (program.units.in(*object).empty())
      fail(object->name + " has lost its " + unit_section + " section; compile it again");

    for (const Unit& unit : program.units.in(*object)) {
      for (const llvm::MDNode* node : unit.module->getOrInsertNamedMetadata(functions_metadata)->operands()) {
        auto constant = [&](unsigned index) { return llvm::mdconst::extract<llvm::Constant>(node->getOperand(index)); };
        const auto* body = llvm::cast<llvm::Function>(constant(body_operand));
        std::string link = link_symbol(*body, unit.id);
        if (!links.contains(link) || !planned.insert(link).second) continue;

        llvm::StringRef name = llvm::cast<llvm::MDString>(node->getOperand(name_operand))->getString();
        Config config = read_config(program, *constant(config_operand), unit.module->getDataLayout(), name);
        std::size_t index =
            config.keep_state ? shared_plans.try_emplace(config.address, plans.size()).first->second : plans.size();
        if (index == plans.size()) plans.push_back({.init = config.init});
        add_function(plans[index], {name.str(), link, body, llvm::cast<llvm::Function>(constant(entry_operand))});
      }
    }
  }
  return plans;
}

void check_promises(const HostLink& host) {
  for (const Object* object : host.objects()) {
    for (const Symbol& symbol : object->symbols) {
      llvm::StringRef function = symbol.name;
      if (!function.consume_front(promise_prefix)) continue;
      const Object* definer = host.resolution(function).definer;
      if (definer && !is_shared(*definer) &&
          !llvm::is_contained(host.resolution((link_prefix + function).str()).mentions, definer))
        fail(object->name + " calls '" + llvm::demangle(function) +
             "' as an annotated function, but its definition in " + definer->name +
             " is not annotated, and would run unisolated; include the header there, and compile it with mayfly-cc");
    }
  }
}

}  // namespace mayfly::compiler

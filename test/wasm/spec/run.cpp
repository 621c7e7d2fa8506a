#include "run.h"

#include <algorithm>
#include <map>
#include <optional>
#include <stdexcept>

#include "values.h"
#include "wasm/module.h"
#include "wasm/tenant.h"

namespace mayfly::test::spec {
namespace {

using core::formatted;
using core::guarded;
using core::wasm::Module;
using wasm::Value;

bool is_refusal(const Json& command) {
  return command.at("type") == "assert_invalid" || command.at("type") == "assert_malformed";
}

template <class Body>
void expect_failure(Status status, const std::string& text, Body body) {
  const Result<> result = guarded([&] { body(); });
  if (result) throw std::runtime_error(formatted("it succeeded, but should fail with \"{}\"", text));
  if (result.error().status != status || !result.error().message.contains(text))
    throw std::runtime_error(formatted("it should fail with \"{}\", but: {}", text, result.error().message));
}

/// The reference interpreter adds the index to one of its messages.
std::string trap_in(const Json& command) {
  const std::string text = command.value("text", "uncaught exception");
  return "trap: " + text.substr(0, text.find_last_not_of(" 0123456789") + 1);
}

/// A module that Mayfly accepts may still be invalid for want of a later feature.
void expect_refusal(const Script& script, const Json& command) {
  const auto wasm = script.module_of(command);
  core::wasm::CompileExtras extras;
  auto result = guarded([&] { Module::compile(wasm, {}); });
  if (result) {
    extras.disabled_features = script.later_features();
    Module::compile(std::span(wasm).first(8), {},
                    extras);  // an empty module, so it is not the options that are refused
    result = guarded([&] { Module::compile(wasm, {}, extras); });
  }
  if (result) throw std::runtime_error(formatted("it compiles, but should fail with {}", command.at("text").dump()));
  if (result.error().status != Status::bad_image || result.error().message.starts_with("LLVM cannot"))
    throw core::Failure(result.error());
}

void expect_values(const std::vector<Value>& values, const Json& expected) {
  if (std::ranges::equal(values, expected.get_ref<const Json::array_t&>(), matches)) return;
  std::string text;
  for (const Value& value : values)
    text += formatted(" {}({:#x}, {:#x})", core::wasm::type_name(value.type), value.bits[0], value.bits[1]);
  throw std::runtime_error(formatted("expected {}, but got{}", expected.dump(), text));
}

class Session {
 public:
  /// Each script is compiled before any is run, since a tenant must be told how much it will hold.
  void compile(const Script& script, bool checks_refusals) {
    for (const Json& command : script.commands()) {
      if (!command.contains("filename")) continue;
      if (!is_refusal(command)) {
        modules_.emplace(&command, guarded([&] { return Module::compile(script.module_of(command), {}); }));
      } else if (checks_refusals && command.at("module_type") == "text") {
        ++tally_.skipped;
      } else if (checks_refusals) {
        score(command, [&] { expect_refusal(script, command); });
      }
    }
  }

  void execute(const Script& script) {
    if (!tenant_) tenant_.emplace(setting());
    for (const Json& command : script.commands())
      if (!is_refusal(command)) score(command, [&] { execute_one(command); });
  }

  Tally tally() const { return tally_; }

 private:
  core::wasm::Setting setting() const {
    constexpr std::size_t elements_in_all_tables = (40 << 20) / 8;
    const std::size_t tables = definitions_of(MAYFLY_WASM_TABLE);
    return {.limits = {.table_elements = elements_in_all_tables / 2 / std::max<std::size_t>(tables, 1)},
            .memories = static_cast<std::uint32_t>(definitions_of(MAYFLY_WASM_MEMORY)),
            .survives_traps = true};
  }

  std::size_t definitions_of(mayfly_wasm_kind kind) const {
    const auto is_one = [&](const auto& link) { return link.role == MAYFLY_WASM_DEFINITION && link.kind == kind; };
    std::size_t count = 0;
    for (const auto& [command, module] : modules_)
      if (module) count += std::ranges::count_if((*module)->links(), is_one);
    return count;
  }

  template <class Body>
  void score(const Json& command, Body body) {
    const std::string type = command.at("type");
    if (const Result<> result = guarded(body); !result) {
      tally_.failures.push_back(formatted("{}: {}: {}", command.at("line").dump(), type, result.error().message));
    } else if (type.starts_with("assert_")) {
      ++tally_.passed;
    }
  }

  void execute_one(const Json& command) {
    const std::string type = command.at("type");
    if (type == "module") {
      instances_.erase("");  // if this one fails, its assertions must not run on the one before
      const std::size_t instance = link(command);
      instances_[""] = instances_[command.value("name", "")] = instance;
    } else if (type == "register") {
      tenant().name_instance(instance_named(command.value("name", "")), command.at("as"));
    } else if (type == "action") {
      act(command);
    } else if (type == "assert_return") {
      expect_values(act(command), command.at("expected"));
    } else if (type == "assert_trap" || type == "assert_exhaustion" || type == "assert_exception") {
      expect_failure(Status::fault, trap_in(command), [&] { act(command); });
    } else if (type == "assert_uninstantiable") {
      expect_failure(Status::fault, trap_in(command), [&] { link(command); });
    } else if (type == "assert_unlinkable") {
      expect_failure(Status::bad_argument, command.at("text"), [&] { link(command); });
    } else {
      throw std::invalid_argument("unknown command");
    }
  }

  std::size_t link(const Json& command) {
    const auto& module = modules_.at(&command);
    if (!module) throw core::Failure(module.error());
    return tenant().link(*module);
  }

  std::vector<Value> act(const Json& command) {
    const Json& action = command.at("action");
    const std::size_t instance = instance_named(action.value("module", ""));
    const std::string name = action.at("field");
    if (action.at("type") == "get") return {tenant().global(instance, name)};
    std::vector<Value> arguments;
    for (const Json& argument : action.at("args")) arguments.push_back(value_from(argument));
    return tenant().call(instance, name, arguments, {});
  }

  std::size_t instance_named(const std::string& name) const {
    if (!instances_.contains(name)) throw std::runtime_error("its module failed");
    return instances_.at(name);
  }

  core::wasm::Tenant& tenant() { return *tenant_; }  // NOLINT(bugprone-unchecked-optional-access)

  std::map<const Json*, Result<std::shared_ptr<const Module>>> modules_;  // by the command that holds each
  std::optional<core::wasm::Tenant> tenant_;
  std::map<std::string, std::size_t> instances_;  // the latest also has the empty name
  Tally tally_;
};

}  // namespace

Tally run(const Script& prelude, const Script& script, Stages stages) {
  Session session;
  for (const Script* part : {&prelude, &script}) session.compile(*part, stages.refusals);
  if (stages.execution)
    for (const Script* part : {&prelude, &script}) session.execute(*part);
  return session.tally();
}

}  // namespace mayfly::test::spec

#pragma once

#include <mayfly/wasm.hpp>

#include "support/guests.h"

namespace mayfly::test {

inline wasm::Module module_named(const std::string& name) {
  return value_of(wasm::Module::load_compiled(guest_path(name + ".compiled")));
}

/// counter.wat, whose host adds one unless the options say otherwise.
inline wasm::Snapshot start_counter(wasm::Options options = {}) {
  options.host_functions.emplace("host.ask", [](const Caller&, int number) { return number + 1; });
  return value_of(module_named("counter").start(options));
}

/// What its `count` gives the nth time.
constexpr int counted(int n) { return 1000 + 1001 * n; }

}  // namespace mayfly::test

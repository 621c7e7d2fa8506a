// Wasm's values, from and to those of C++.
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "wasm/module.h"

namespace mayfly::core::wasm {

/// Nothing unless each of its types is one that Wasm has.
std::optional<Signature> signature_of(const HostFunction& function);

/// These two fail with Status::bad_argument unless the values suit the function.
void check_arguments(std::string_view name, const Signature& signature, std::span<const Value> arguments);
std::vector<Value> convert_arguments(std::string_view name, const Signature& signature, mayfly_type result,
                                     std::span<const detail::Argument> arguments);

/// Drops whatever the slot holds beyond a value of this type.
Value value_in(const mayfly_wasm_slot& slot, Type type);

}  // namespace mayfly::core::wasm

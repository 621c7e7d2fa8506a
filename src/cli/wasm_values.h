// Wasm's values on the command line.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <mayfly/wasm.hpp>

namespace mayfly::cli {

/// Reads what `value_text` writes, and also integers that are unsigned or in hexadecimal.
std::optional<wasm::Value> parse_value(wasm::Type type, std::string_view text);
std::string value_text(const wasm::Value& value);

}  // namespace mayfly::cli

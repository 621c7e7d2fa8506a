// The names by which the parts of a module refer to each other. None comes from the Wasm, so none can clash.
#pragma once

#include <llvm/ADT/StringRef.h>

#include <cstdint>
#include <optional>
#include <string>

namespace mayfly::translator::symbols {

constexpr const char* initialize = "initialize";
constexpr const char* trap = "trap";
constexpr const char* guard = "guard";
constexpr const char* unwind = "unwind";

inline std::string numbered(const char* prefix, std::uint32_t index) { return prefix + std::to_string(index); }
inline std::string function(std::uint32_t index) { return numbered("function", index); }
inline std::string host_stub(std::uint32_t function) { return numbered("host", function); }
inline std::string entry(std::uint32_t function) { return numbered("entry", function); }
inline std::string fixed_table(std::uint32_t index) { return numbered("table", index); }
inline std::string element_segment(std::uint32_t index) { return numbered("elements", index); }
inline std::string data_segment(std::uint32_t index) { return numbered("data", index); }

/// LLVM adds suffixes to the copies that it makes of a function.
inline std::optional<std::uint32_t> function_index(llvm::StringRef symbol) {
  std::uint32_t index = 0;
  if (!symbol.consume_front("function") || symbol.consumeInteger(10, index)) return std::nullopt;
  return index;
}

}  // namespace mayfly::translator::symbols

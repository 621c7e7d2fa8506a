// A module past any of these is refused before it costs much. Most are the limits that browsers agree on.
#pragma once

#include <cstdint>

namespace mayfly::translator {

struct Limit {
  std::uint64_t most;
  const char* what;
};

namespace limits {

constexpr Limit module_bytes{256 << 20, "bytes in a module"};
constexpr Limit instructions{10'000'000, "instructions in a module"};
constexpr Limit function_bytes{8 << 20, "bytes in a function"};
constexpr Limit types{1'000'000, "types"};
constexpr Limit functions{1'000'000, "functions"};
constexpr Limit imports{100'000, "imports"};
constexpr Limit exports{100'000, "exports"};
constexpr Limit globals{100'000, "globals"};
constexpr Limit tags{100'000, "tags"};
constexpr Limit tables{1'000, "tables"};
constexpr Limit memories{100, "memories"};
constexpr Limit segments{100'000, "segments of one kind"};
constexpr Limit elements{10'000'000, "elements in a module's segments"};
constexpr Limit values{1'000, "parameters or results in a type"};
constexpr Limit tag_values{16, "parameters in a tag"};
constexpr Limit locals{50'000, "locals in a function"};
constexpr Limit nesting{20'000, "nested blocks"};

}  // namespace limits
}  // namespace mayfly::translator

#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>

#include <fmt/core.h>

namespace mayfly::core {

/// fmt's formatter is compiled once, behind this function, so programs that use Mayfly need no libfmt to run.
std::string format_text(fmt::string_view format, fmt::format_args arguments);

/// As fmt::format.
template <class... Arguments>
std::string formatted(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return format_text(format, fmt::make_format_args(arguments...));
}

/// "64 MiB", for messages.
std::string size_text(std::uint64_t bytes);
/// "250 ms", likewise.
std::string duration_text(std::chrono::nanoseconds length);

/// A guest's text with its control characters escaped, so that it cannot drive a terminal or forge a line in a log.
std::string printable(std::string_view text);

}  // namespace mayfly::core

#define FMT_HEADER_ONLY
#include "base/text.h"

#include <array>

#include <fmt/format.h>

namespace mayfly::core {

std::string format_text(fmt::string_view format, fmt::format_args arguments) { return fmt::vformat(format, arguments); }

std::string size_text(std::uint64_t bytes) {
  constexpr std::array units{"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
  auto amount = static_cast<double>(bytes);
  std::size_t unit = 0;
  for (; amount >= 1024; ++unit) amount /= 1024;
  return formatted("{:.4g} {}", amount, units.at(unit));
}

std::string duration_text(std::chrono::nanoseconds length) {
  const double seconds = std::chrono::duration<double>(length).count();
  return seconds < 1 ? formatted("{:g} ms", seconds * 1000) : formatted("{:g} s", seconds);
}

std::string printable(std::string_view text) {
  const std::string quoted = formatted("{:?}", text);
  return quoted.substr(1, quoted.size() - 2);
}

}  // namespace mayfly::core

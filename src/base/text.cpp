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
  for (; amount >= 1024; amount /= 1024) ++unit;
  return formatted("{:.4g} {}", amount, units.at(unit));
}

}  // namespace mayfly::core

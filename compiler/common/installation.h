// How mayfly-cc and mayfly-ld find their parts, and each other.
#pragma once

#include <filesystem>

namespace mayfly::compiler {

/// The linker that the user asked for, as a name or a path.
inline constexpr const char* linker_variable = "MAYFLY_CC_LINKER";
/// The folders given with -B, between colons.
inline constexpr const char* prefixes_variable = "MAYFLY_CC_PREFIXES";
/// Set by -fvirtine-report.
inline constexpr const char* report_variable = "MAYFLY_CC_REPORT";

inline std::filesystem::path executable_folder() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

}  // namespace mayfly::compiler

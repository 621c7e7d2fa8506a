#pragma once

#include <cstddef>
#include <filesystem>

namespace mayfly::core {

/// The tightest memory limit on this process's cgroup and its ancestors, v1 or v2, or SIZE_MAX.
std::size_t cgroup_memory_limit(const std::filesystem::path& root = "/");

}  // namespace mayfly::core

#include "base/cgroup.h"

#include <algorithm>
#include <cstdint>
#include <fstream>
#include <string>

namespace mayfly::core {
namespace {

std::size_t tightest(const std::filesystem::path& mount, std::filesystem::path group, const char* file) {
  std::size_t least = SIZE_MAX;
  for (group = group.relative_path();; group = group.parent_path()) {
    if (std::size_t limit = 0; std::ifstream(mount / group / file) >> limit) least = std::min(least, limit);
    if (group.empty()) return least;
  }
}

}  // namespace

std::size_t cgroup_memory_limit(const std::filesystem::path& root) {
  const std::filesystem::path mount = root / "sys/fs/cgroup";
  std::ifstream groups(root / "proc/self/cgroup");
  std::size_t least = SIZE_MAX;
  std::string id;
  std::string controllers;
  std::string group;
  while (getline(groups, id, ':') && getline(groups, controllers, ':') && getline(groups, group)) {
    if (controllers.empty()) least = std::min(least, tightest(mount, group, "memory.max"));
    if (controllers == "memory") least = std::min(least, tightest(mount / "memory", group, "memory.limit_in_bytes"));
  }
  return least;
}

}  // namespace mayfly::core

#include "syscall/paths.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/vfs.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/descriptor.h"
#include "syscall/errors.h"

namespace mayfly::core::sys {
namespace {

constexpr int most_links = 40;  // as on Linux

// <linux/magic.h> lacks these three.
constexpr long configfs_magic = 0x62656570;
constexpr long fusectl_magic = 0x65735543;
constexpr long mqueue_magic = 0x19800202;

constexpr long kernel_file_systems[] = {
    PROC_SUPER_MAGIC, SYSFS_MAGIC,    CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC,  DEBUGFS_MAGIC,     TRACEFS_MAGIC,
    SECURITYFS_MAGIC, SELINUX_MAGIC,  SMACK_MAGIC,        AAFS_MAGIC,           BPF_FS_MAGIC,      BINFMTFS_MAGIC,
    EFIVARFS_MAGIC,   PSTOREFS_MAGIC, NSFS_MAGIC,         RDTGROUP_SUPER_MAGIC, XENFS_SUPER_MAGIC, HUGETLBFS_MAGIC,
    configfs_magic,   fusectl_magic,  mqueue_magic,
};

[[noreturn]] void forbid_kernel() { forbid("the kernel's own files, such as those in /proc and /sys"); }

/// Takes the first name off `path`. It is empty if there is none.
std::string_view take_name(std::string_view& path) {
  path.remove_prefix(std::min(path.find_first_not_of('/'), path.size()));
  const std::string_view name = path.substr(0, path.find('/'));
  path.remove_prefix(name.size());
  return name;
}

}  // namespace

bool is_within(std::string_view path, std::string_view tree) {
  return path.starts_with(tree) && (tree == "/" || path.size() == tree.size() || path[tree.size()] == '/');
}

std::string parent_of(std::string_view path) {
  return std::string(path.substr(0, std::max<std::size_t>(path.rfind('/'), 1)));
}

std::optional<std::string> read_link(int directory, const char* path) {
  std::array<char, PATH_MAX> target;
  const ssize_t size = readlinkat(directory, path, target.data(), target.size());
  return size < 0 ? std::nullopt : std::optional(std::string(target.data(), size));
}

void forbid_kernel_paths(std::string_view real_path) {
  if (is_within(real_path, "/proc") || is_within(real_path, "/sys")) forbid_kernel();
}

void forbid_kernel_files(int host_descriptor) {
  struct statfs system{};
  must(fstatfs(host_descriptor, &system));
  if (std::ranges::count(kernel_file_systems, system.f_type) != 0) forbid_kernel();
}

std::string real_path(std::string start, std::string_view path, LastLink last, const PathVisitor& visit) {
  std::string real = path.starts_with('/') ? "/" : std::move(start);
  std::string expanded;  // holds `path` once it has met a link
  int links = 0;
  for (std::string_view name = take_name(path); !name.empty(); name = take_name(path)) {
    const bool is_dot = name == "." || name == "..";
    if (visit) visit(real, is_dot);
    if (name == "..") real = parent_of(real);
    if (is_dot) continue;

    real.append(real == "/" ? "" : "/").append(name);
    require(real.size() < PATH_MAX, ENAMETOOLONG);
    if (last == LastLink::keep && path.find_first_not_of('/') == std::string_view::npos) break;
    const std::optional<std::string> target = read_link(AT_FDCWD, real.c_str());
    if (!target) continue;

    // The links in procfs would tell where the host's descriptors lead.
    forbid_kernel_files(Descriptor(must(open(real.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC))).get());
    require(++links <= most_links, ELOOP);
    real = target->starts_with('/') ? "/" : parent_of(real);
    expanded = *target + std::string(path);
    path = expanded;
  }
  return real;
}

}  // namespace mayfly::core::sys

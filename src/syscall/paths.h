// Paths as text. This chooses which rule applies to a path; place.h has the kernel enforce it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace mayfly::core::sys {

/// What becomes of a symbolic link at the end of a path. Those before the end are always followed.
enum class LastLink : bool { keep, follow };

/// Whether `path` is `tree` or lies below it. Both are real: absolute, with no link, dot or needless slash.
bool is_within(std::string_view path, std::string_view tree);

/// The directory that holds a real path. The root holds itself.
std::string parent_of(std::string_view path);

/// What the link holds, or nothing if it is not a link.
std::optional<std::string> read_link(int directory, const char* path);

/// Throws a Denial for /proc, /sys and their kind, through which files reach processes and the kernel.
void forbid_kernel_paths(std::string_view real_path);
/// The same by the type of the file system, wherever it is mounted.
void forbid_kernel_files(int host_descriptor);

/// Told of each real path that is stepped through, and whether a dot follows it.
using PathVisitor = std::function<void(const std::string& real_path, bool before_dot)>;

/// As realpath(3), from the real path `start`, except that what does not exist is taken as it is written.
std::string real_path(std::string start, std::string_view path, LastLink last, const PathVisitor& visit = {});

}  // namespace mayfly::core::sys

#include "syscall/place.h"

#include <linux/openat2.h>
#include <sys/syscall.h>

#include <algorithm>

namespace mayfly::core::sys {
namespace {

using Verb = Rule::Verb;

constexpr std::string_view shared_memory = "/dev/shm";

Descriptor open_without_links(int directory, const char* path, int flags, std::uint64_t resolve) {
  const open_how how{.flags = static_cast<std::uint64_t>(flags | O_PATH | O_CLOEXEC),
                     .resolve = resolve | RESOLVE_NO_SYMLINKS};
  return Descriptor(static_cast<int>(::syscall(SYS_openat2, directory, path, &how, sizeof how)));
}

/// glibc reads these of its own accord, and does well without them.
bool is_probed_by_libc(std::string_view path) {
  return path == "/proc/self/exe" || path == "/proc/stat" || path.starts_with("/sys/devices/system/cpu");
}

std::string start_of(Request& request, Directory start, const std::string& path) {
  if (path.starts_with('/')) return "/";
  if (start == Directory::working) {
    require(!request.process.working_directory.empty(), ENOENT);
    return request.process.working_directory;
  }
  OpenFile& directory = *request.process.files.at(static_cast<int>(start)).file;
  require(directory.host() >= 0, ENOTDIR);
  const struct stat status = status_of(directory.host());
  require(S_ISDIR(status.st_mode), ENOTDIR);
  require(status.st_nlink != 0, ENOENT);
  return path_of(directory.host());
}

}  // namespace

std::string path_of(int host_descriptor) {
  std::optional<std::string> path = read_link(AT_FDCWD, path_to(host_descriptor).c_str());
  if (!path || !path->starts_with('/')) forbid("this on a descriptor that has no path");
  return std::move(*path);
}

Place::Place(Request& request, Directory start, const std::string& path, LastLink last)
    : request_(request), last_(last), ends_in_slash_(path.ends_with('/')) {
  require(!path.empty() && !is_probed_by_libc(path), ENOENT);
  const std::string_view trimmed = std::string_view(path).substr(0, path.find_last_not_of('/') + 1);
  const std::string_view name = trimmed.substr(trimmed.rfind('/') + 1);
  ends_in_dot_ = name.empty() || name == "." || name == "..";
  std::string first = start_of(request, start, path);
  if (find_as_written(first, path)) return;
  root_ = real_ = resolve(std::move(first), path, last);
  forbid_kernel_paths(real_);
}

// Most paths are real as they stand, and lie under a rule. The kernel confirms that without a syscall for each name.
bool Place::find_as_written(const std::string& start, const std::string& path) {
  real_ = path.starts_with('/') ? path : start + (start == "/" ? "" : "/") + path;
  if (ends_in_dot_ || ends_in_slash_ || real_.contains("//") || real_.contains("/./") || real_.contains("/../")) {
    return false;
  }
  const std::vector<Rule>& rules = request_.process.charter.rules;
  const Rule needed{Verb::read, real_};
  const auto rule = std::ranges::find_if(rules, [&](const Rule& candidate) { return candidate.covers(needed); });
  if (rule == rules.end()) return false;
  forbid_kernel_paths(real_);
  root_ = rule->verb == Verb::all ? real_ : rule->subject;
  if (look().file || look().error == ENOENT) return true;
  sighting_.reset();
  return false;
}

std::string Place::resolve(std::string start, const std::string& path, LastLink last) const {
  return real_path(std::move(start), path, last, [&](const std::string& passed, bool before_dot) {
    request_.interrupt().check();
    // Elsewhere a dot is taken as written, or "/secret/../granted" would tell whether /secret exists.
    if (!before_dot || !request_.is_covered({Verb::stat, passed})) return;
    forbid_kernel_paths(passed);
    struct stat status{};
    must(lstat(passed.c_str(), &status));
    require(S_ISDIR(status.st_mode), ENOTDIR);
  });
}

// A guest may look at a link that leads to what it may look at, as realpath(3) needs to.
bool Place::leads_into_view() const {
  if (last_ == LastLink::follow || request_.is_covered({Verb::stat, real_})) return false;
  try {
    return request_.is_covered({Verb::stat, resolve("/", real_, LastLink::follow)});
  } catch (const Errno&) {
    return false;
  }
}

Place& Place::authorize(Right right) {
  if (right == Right::stat && leads_into_view()) return exempt();
  Rule needed{Verb::write, right == Right::arrange ? parent_of(real_) : real_};
  if (right == Right::stat) needed.verb = Verb::stat;
  if (right == Right::read) needed.verb = Verb::read;
  const Rule* rule = request_.authorize(needed);
  const std::string& granted = rule ? rule->subject : needed.subject;
  if (right != Right::stat && is_within(real_, shared_memory) && !is_within(granted, shared_memory)) {
    throw Denial("only a rule for a path in /dev/shm reaches the memory that processes share there");
  }
  root_ = !granted.empty() && is_within(real_, granted) ? granted : real_;
  return exempt();
}

Place& Place::exempt() {
  authorized_ = true;
  return *this;
}

Descriptor Place::open_confined(const std::string& real_path, int flags) const {
  Descriptor file;
  if (real_path.size() <= root_.size()) {
    file = open_without_links(AT_FDCWD, real_path.c_str(), flags, 0);
  } else if (const Descriptor root = open_without_links(AT_FDCWD, root_.c_str(), O_DIRECTORY, 0)) {
    const char* below = real_path.c_str() + (root_ == "/" ? 1 : root_.size() + 1);
    file = open_without_links(root.get(), below, flags, RESOLVE_BENEATH);
  }
  if (file) forbid_kernel_files(file.get());
  return file;
}

Place::Sighting& Place::look() {
  if (sighting_) return *sighting_;
  const int flags = (last_ == LastLink::keep ? O_NOFOLLOW : 0) | (ends_in_slash_ ? O_DIRECTORY : 0);
  return sighting_.emplace(Sighting{open_confined(real_, flags), errno});
}

mode_t Place::type() { return look().file ? status_of(look().file.get()).st_mode & S_IFMT : 0; }

Descriptor Place::find() {
  require(authorized_, EACCES);
  Sighting taken = std::move(look());
  sighting_.reset();
  errno = taken.error;
  return std::move(taken.file);
}

Descriptor Place::file() {
  Descriptor found = find();
  must(found.get());
  return found;
}

DirectoryEntry Place::entry() const {
  require(authorized_, EACCES);
  // No syscall follows a link in an entry's own name, and each refuses a dot with its own error.
  DirectoryEntry entry{open_confined(ends_in_dot_ ? real_ : parent_of(real_), O_DIRECTORY), "."};
  must(entry.directory.get());
  if (!ends_in_dot_) entry.name = real_.substr(real_.rfind('/') + 1) + (ends_in_slash_ ? "/" : "");
  return entry;
}

Descriptor file_at(Request& request, Directory start, const std::string& path, std::uint32_t flags) {
  const bool is_start = path.empty() && (flags & AT_EMPTY_PATH);
  if (!is_start || start == Directory::working) {
    const LastLink last = (flags & AT_SYMLINK_NOFOLLOW) && !path.ends_with('/') ? LastLink::keep : LastLink::follow;
    return Place(request, start, is_start ? "." : path, last).authorize().file();
  }
  // Holding a descriptor is enough to look at a file, but not to change it, unless it has no name left.
  OpenFile& file = *request.process.files.at(static_cast<int>(start)).file;
  if (request.right() != Right::stat) {
    const bool is_own = file.origin() == OpenFile::Origin::opened && (file.flags() & O_ACCMODE) != O_RDONLY;
    if (!is_own || status_of(file.host()).st_nlink != 0) request.authorize({Verb::write, path_of(file.host())});
  }
  return Descriptor(must(fcntl(file.host(), F_DUPFD_CLOEXEC, 0)));
}

}  // namespace mayfly::core::sys

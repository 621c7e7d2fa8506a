#include <sys/vfs.h>

#include "syscall/files.h"
#include "syscall/place.h"

namespace mayfly::core::sys {
namespace {

constexpr Flags lookup_flags = AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH;

// What a withheld standard stream looks like.
constexpr mode_t pipe_mode = S_IFIFO | S_IRUSR | S_IWUSR;

/// The descriptor that a syscall names by giving an empty path, if it does.
OpenFile* named_descriptor(Request& request, Directory start, Path path, Flags flags) {
  if (!path.empty() || (flags & AT_EMPTY_PATH) == 0 || start == Directory::working) return nullptr;
  return request.process.files.at(static_cast<int>(start)).file.get();
}

Reply sys_fstat(Request& request, OpenFile& file, GuestAddress into) {
  struct stat status{.st_nlink = 1, .st_mode = pipe_mode, .st_blksize = page_size};
  if (file.origin() != OpenFile::Origin::withheld) status = status_of(file.host());
  request.memory.store(into, status);
  return 0;
}

Reply sys_newfstatat(Request& request, Directory start, Path path, GuestAddress into, Flags flags) {
  if (OpenFile* file = named_descriptor(request, start, path, flags)) return sys_fstat(request, *file, into);
  require((flags & ~(lookup_flags | AT_NO_AUTOMOUNT | AT_STATX_SYNC_TYPE)) == 0, EINVAL);
  request.memory.store(into, status_of(file_at(request, start, path, flags).get()));
  return 0;
}

template <Flags flags>
Reply stat_path(Request& request, Path path, GuestAddress into) {
  return sys_newfstatat(request, Directory::working, path, into, flags);
}

Reply sys_statx(Request& request, Directory start, Path path, Flags flags, Flags mask, GuestAddress into) {
  require((flags & ~(lookup_flags | AT_NO_AUTOMOUNT | AT_STATX_SYNC_TYPE)) == 0, EINVAL);
  struct statx status{.stx_mask = STATX_BASIC_STATS, .stx_blksize = page_size, .stx_nlink = 1, .stx_mode = pipe_mode};
  const OpenFile* file = named_descriptor(request, start, path, flags);
  if (!file || file->origin() != OpenFile::Origin::withheld) {
    must(statx(file_at(request, start, path, flags).get(), "", AT_EMPTY_PATH, mask, &status));
  }
  request.memory.store(into, status);
  return 0;
}

Reply describe_file_system(Request& request, int host_descriptor, GuestAddress into) {
  struct statfs system{};
  must(fstatfs(host_descriptor, &system));
  request.memory.store(into, system);
  return 0;
}

Reply sys_statfs(Request& request, Path path, GuestAddress into) {
  return describe_file_system(request, file_at(request, Directory::working, path, 0).get(), into);
}

Reply sys_fstatfs(Request& request, OpenFile& file, GuestAddress into) {
  return describe_file_system(request, file.host(), into);
}

Reply sys_faccessat2(Request& request, Directory start, Path path, Flags wanted, Flags flags) {
  require((wanted & ~(R_OK | W_OK | X_OK)) == 0 && (flags & ~(lookup_flags | AT_EACCESS)) == 0, EINVAL);
  const Descriptor file = file_at(request, start, path, flags);
  const std::string alias = path_to(file.get());
  must(faccessat(AT_FDCWD, alias.c_str(), static_cast<int>(wanted), AT_EACCESS));
  if ((wanted & (R_OK | W_OK)) == 0) return 0;
  const Rule needed{wanted & W_OK ? Rule::Verb::write : Rule::Verb::read, path_of(file.get())};
  return request.is_covered(needed) || request.is_granted(needed) ? 0 : -EACCES;
}

Reply sys_faccessat(Request& request, Directory start, Path path, Flags wanted) {
  return sys_faccessat2(request, start, path, wanted, 0);
}

Reply sys_readlinkat(Request& request, Directory start, Path path, GuestAddress into, int capacity) {
  require(capacity > 0, EINVAL);
  const Descriptor link = file_at(request, start, path, AT_SYMLINK_NOFOLLOW);
  const std::optional<std::string> target = read_link(link.get(), "");
  if (!target) return -EINVAL;
  const auto bytes = std::as_bytes(std::span(*target)).first(std::min<Size>(target->size(), capacity));
  request.memory.write(into, bytes);
  return std::ssize(bytes);
}

/// What a syscall that changes a file's status acts on.
Descriptor file_to_change(Request& request, Directory start, Path path, Flags flags) {
  require((flags & ~lookup_flags) == 0, EINVAL);
  Descriptor file = file_at(request, start, path, flags);
  const mode_t mode = status_of(file.get()).st_mode;
  if (is_device(mode) || S_ISSOCK(mode)) forbid("changing a device or a socket's file", EPERM);
  return file;
}

Reply change_mode(const Descriptor& file, Mode mode) {
  const mode_t permissions = static_cast<mode_t>(mode) & ALLPERMS;
  forbid_privileged((status_of(file.get()).st_mode & S_IFMT) | permissions);
  return reply(chmod(path_to(file.get()).c_str(), permissions));
}

Reply sys_fchmodat(Request& request, Directory start, Path path, Mode mode) {
  return change_mode(file_to_change(request, start, path, 0), mode);
}

Reply sys_fchmod(Request& request, int descriptor, Mode mode) {
  require(descriptor >= 0, EBADF);
  return change_mode(file_to_change(request, Directory{descriptor}, "", AT_EMPTY_PATH), mode);
}

Reply sys_fchownat(Request& request, Directory start, Path path, int user, int group, Flags flags) {
  const struct stat status = status_of(file_to_change(request, start, path, flags).get());
  const auto keeps = [](id_t wanted, id_t present) { return wanted == ~id_t{0} || wanted == present; };
  return keeps(user, status.st_uid) && keeps(group, status.st_gid) ? 0 : -EPERM;
}

template <Flags flags>
Reply chown_path(Request& request, Path path, int user, int group) {
  return sys_fchownat(request, Directory::working, path, user, group, flags);
}

Reply sys_fchown(Request& request, int descriptor, int user, int group) {
  require(descriptor >= 0, EBADF);
  return sys_fchownat(request, Directory{descriptor}, "", user, group, AT_EMPTY_PATH);
}

Reply sys_utimensat(Request& request, Directory start, Path path, GuestAddress wanted, Flags flags) {
  using Times = std::array<timespec, 2>;
  const Times times = raw(wanted) != 0 ? request.memory.load<Times>(wanted) : Times{{{0, UTIME_NOW}, {0, UTIME_NOW}}};
  const bool has_path = request.arguments()[1] != 0;
  require(has_path || start != Directory::working, EFAULT);
  const Descriptor file = file_to_change(request, start, path, has_path ? flags : flags | AT_EMPTY_PATH);
  return reply(utimensat(AT_FDCWD, path_to(file.get()).c_str(), times.data(), 0));
}

constexpr std::string_view same_owner = "Succeeds only if it changes nothing.";
constexpr std::string_view no_attributes = "Always `ENOTSUP`.";

constexpr Row rows[] = {
    row<sys_fstat>(SYS_fstat),
    row<sys_newfstatat>(SYS_newfstatat, Right::stat),
    row<stat_path<0>>(SYS_stat, Right::stat),
    row<stat_path<AT_SYMLINK_NOFOLLOW>>(SYS_lstat, Right::stat),
    row<sys_statx>(SYS_statx, Right::stat),
    row<sys_statfs>(SYS_statfs, Right::stat),
    row<sys_fstatfs>(SYS_fstatfs),
    row<sys_faccessat2>(SYS_faccessat2, Right::stat, "`R_OK` and `W_OK` also answer for the policy."),
    row<sys_faccessat>(SYS_faccessat, Right::stat),
    row<here<sys_faccessat>>(SYS_access, Right::stat),
    row<sys_readlinkat>(SYS_readlinkat, Right::stat),
    row<here<sys_readlinkat>>(SYS_readlink, Right::stat),
    row<sys_fchmodat>(SYS_fchmodat, Right::write, "Sets the set-user-ID and set-group-ID bits only on directories."),
    row<here<sys_fchmodat>>(SYS_chmod, Right::write),
    row<sys_fchmod>(SYS_fchmod, Right::write),
    row<sys_fchownat>(SYS_fchownat, Right::write, same_owner),
    row<chown_path<0>>(SYS_chown, Right::write, same_owner),
    row<chown_path<AT_SYMLINK_NOFOLLOW>>(SYS_lchown, Right::write, same_owner),
    row<sys_fchown>(SYS_fchown, Right::write, same_owner),
    row<sys_utimensat>(SYS_utimensat, Right::write),
    row<always<-ENOTSUP, Path>>(SYS_getxattr, Right::none, no_attributes),
    row<always<-ENOTSUP, Path>>(SYS_lgetxattr, Right::none, no_attributes),
    row<always<-ENOTSUP, OpenFile&>>(SYS_fgetxattr, Right::none, no_attributes),
};

}  // namespace

constexpr Section status_section{"The status of files", rows};

}  // namespace mayfly::core::sys

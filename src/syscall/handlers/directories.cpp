#include <dirent.h>

#include <cstdio>

#include "syscall/files.h"
#include "syscall/place.h"

namespace mayfly::core::sys {
namespace {

Reply sys_getdents64(Request& request, OpenFile& directory, GuestAddress into, Flags capacity) {
  constexpr Size most = 64 << 10;
  require(directory.origin() != OpenFile::Origin::withheld, ENOTDIR);
  const Size size = std::min<Size>(capacity, most);
  request.memory.require(Range::of(into, size), Access::read_write);
  std::vector<std::byte> entries(size + 1);  // glibc takes no null pointer, even for no bytes
  entries.resize(must(getdents64(directory.host(), entries.data(), size)));
  request.memory.write(into, entries);
  return std::ssize(entries);
}

Reply sys_getcwd(Request& request, GuestAddress into, Size capacity) {
  const std::string& path = request.process.working_directory;
  require(!path.empty(), ENOENT);
  request.authorize({Rule::Verb::stat, path});
  require(path.size() < capacity, ERANGE);
  request.memory.write(into, std::as_bytes(std::span(path.c_str(), path.size() + 1)));
  return std::ssize(path) + 1;
}

Reply enter(Request& request, Directory start, Path path) {
  Place place(request, start, path, LastLink::follow);
  const Descriptor directory = place.authorize().file();
  must(faccessat(directory.get(), ".", X_OK, AT_EACCESS));
  request.process.working_directory = place.path();
  return 0;
}

Reply sys_fchdir(Request& request, int descriptor) {
  require(descriptor >= 0, EBADF);
  return enter(request, Directory{descriptor}, ".");
}

Reply sys_mkdirat(Request& request, Directory start, Path path, Mode mode) {
  Place place(request, start, path, LastLink::keep);
  // `mkdir -p` tries each directory on the way to the one that it may make.
  if (place.type() != 0) {
    place.authorize(Right::stat);
    return -EEXIST;
  }
  const DirectoryEntry entry = place.authorize().entry();
  return reply(mkdirat(entry.directory.get(), entry.name.c_str(), admit_new_file(request, mode)));
}

Reply sys_mknodat(Request& request, Directory start, Path path, Mode mode, Size) {
  const mode_t type = static_cast<mode_t>(mode) & S_IFMT;
  if (type != S_IFIFO && type != S_IFREG && type != 0) forbid("making a device or a socket's file", EPERM);
  const DirectoryEntry entry = Place(request, start, path, LastLink::keep).authorize().entry();
  return reply(mknodat(entry.directory.get(), entry.name.c_str(), type | admit_new_file(request, mode), 0));
}

Reply sys_unlinkat(Request& request, Directory start, Path path, Flags flags) {
  require((flags & ~AT_REMOVEDIR) == 0, EINVAL);
  Place place(request, start, path, LastLink::keep);
  // A rule that names a link grants its target, so the rule for removing one is that of its directory.
  const DirectoryEntry entry = place.authorize(place.type() == S_IFLNK ? Right::arrange : Right::write).entry();
  return reply(unlinkat(entry.directory.get(), entry.name.c_str(), static_cast<int>(flags)));
}

template <Flags flags>
Reply remove_path(Request& request, Path path) {
  return sys_unlinkat(request, Directory::working, path, flags);
}

Reply sys_renameat2(Request& request, Directory old_start, Path old_path, Directory new_start, Path new_path,
                    Flags flags) {
  require((flags & ~(RENAME_NOREPLACE | RENAME_EXCHANGE)) == 0, EINVAL);
  const DirectoryEntry from = Place(request, old_start, old_path, LastLink::keep).authorize().entry();
  const DirectoryEntry to = Place(request, new_start, new_path, LastLink::keep).authorize().entry();
  return reply(renameat2(from.directory.get(), from.name.c_str(), to.directory.get(), to.name.c_str(), flags));
}

Reply sys_renameat(Request& request, Directory old_start, Path old_path, Directory new_start, Path new_path) {
  return sys_renameat2(request, old_start, old_path, new_start, new_path, 0);
}

Reply sys_rename(Request& request, Path old_path, Path new_path) {
  return sys_renameat(request, Directory::working, old_path, Directory::working, new_path);
}

Reply sys_linkat(Request& request, Directory old_start, Path old_path, Directory new_start, Path new_path,
                 Flags flags) {
  require((flags & ~(AT_SYMLINK_FOLLOW | AT_EMPTY_PATH)) == 0, EINVAL);
  const Flags lookup = (flags & AT_EMPTY_PATH) | (flags & AT_SYMLINK_FOLLOW ? 0 : AT_SYMLINK_NOFOLLOW);
  const Descriptor from = file_at(request, old_start, old_path, lookup);
  const DirectoryEntry to = Place(request, new_start, new_path, LastLink::keep).authorize().entry();
  admit_new_file(request, {});
  return reply(linkat(AT_FDCWD, path_to(from.get()).c_str(), to.directory.get(), to.name.c_str(), AT_SYMLINK_FOLLOW));
}

Reply sys_link(Request& request, Path old_path, Path new_path) {
  return sys_linkat(request, Directory::working, old_path, Directory::working, new_path, 0);
}

Reply sys_symlinkat(Request& request, Path target, Directory start, Path path) {
  const DirectoryEntry entry = Place(request, start, path, LastLink::keep).authorize().entry();
  admit_new_file(request, {});
  return reply(symlinkat(target.c_str(), entry.directory.get(), entry.name.c_str()));
}

Reply sys_symlink(Request& request, Path target, Path path) {
  return sys_symlinkat(request, target, Directory::working, path);
}

constexpr Row rows[] = {
    row<sys_getdents64>(SYS_getdents64),
    row<sys_getcwd>(SYS_getcwd, Right::stat, "Starts as the host's."),
    row<here<enter>>(SYS_chdir, Right::stat, "The directory is kept by its path, which a rename does not update."),
    row<sys_fchdir>(SYS_fchdir, Right::stat),
    row<sys_mkdirat>(SYS_mkdirat, Right::write),
    row<here<sys_mkdirat>>(SYS_mkdir, Right::write),
    row<sys_mknodat>(SYS_mknodat, Right::write, "FIFOs and regular files."),
    row<here<sys_mknodat>>(SYS_mknod, Right::write),
    row<sys_unlinkat>(SYS_unlinkat, Right::write),
    row<remove_path<0>>(SYS_unlink, Right::write),
    row<remove_path<AT_REMOVEDIR>>(SYS_rmdir, Right::write),
    row<sys_renameat2>(SYS_renameat2, Right::arrange),
    row<sys_renameat>(SYS_renameat, Right::arrange),
    row<sys_rename>(SYS_rename, Right::arrange),
    row<sys_linkat>(SYS_linkat, Right::arrange),
    row<sys_link>(SYS_link, Right::arrange),
    row<sys_symlinkat>(SYS_symlinkat, Right::arrange, "The link may point anywhere, but following it needs a rule."),
    row<sys_symlink>(SYS_symlink, Right::arrange),
};

}  // namespace

constexpr Section directory_section{"Directories", rows};

}  // namespace mayfly::core::sys

// Opening files, and changing their size.
#include <linux/major.h>
#include <sys/sysmacros.h>

#include <algorithm>
#include <charconv>

#include "syscall/files.h"
#include "syscall/place.h"
#include "syscall/transfer.h"

namespace mayfly::core::sys {
namespace {

using Manner = OpenFile::Manner;

constexpr int large_file = 0100000;  // which Linux sets on every file, though libc defines O_LARGEFILE as 0
constexpr int host_flags = O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
constexpr int passed_flags =
    O_ACCMODE | O_APPEND | O_TRUNC | O_SYNC | O_TMPFILE | O_NOATIME;  // O_TMPFILE holds O_DIRECTORY

struct Device {
  std::string_view path;
  unsigned minor;
  bool writable;
};

/// These need no rule, and no rule reaches any other.
constexpr Device devices[] = {
    {"/dev/null", 3, true},    {"/dev/zero", 5, true},     {"/dev/full", 7, true},
    {"/dev/random", 8, false}, {"/dev/urandom", 9, false},
};

bool writes(int flags) { return (flags & O_ACCMODE) != O_RDONLY || (flags & (O_TRUNC | O_CREAT)); }

void forbid_other_devices(const struct stat& status, int flags) {
  const auto matches = [&](const Device& device) {
    return status.st_rdev == makedev(MEM_MAJOR, device.minor) && (device.writable || !writes(flags));
  };
  if (!S_ISCHR(status.st_mode) || std::ranges::none_of(devices, matches)) forbid("opening this device");
}

/// The guest's descriptor that a path such as /dev/stdout names.
std::optional<int> descriptor_named(std::string_view path) {
  constexpr std::array<std::string_view, 3> streams{"/dev/stdin", "/dev/stdout", "/dev/stderr"};
  constexpr std::string_view numbered = "/dev/fd/";
  if (const auto* stream = std::ranges::find(streams, path); stream != streams.end()) return stream - streams.begin();
  if (!path.starts_with(numbered)) return std::nullopt;
  int number = 0;
  const auto [end, error] = std::from_chars(path.begin() + numbered.size(), path.end(), number);
  return error == std::errc() && end == path.end() ? std::optional(number) : std::nullopt;
}

Reply give(Request& request, Descriptor opened, Manner manner, int flags) {
  const int kept = (flags & ~(O_CREAT | O_EXCL | O_TRUNC | O_NOCTTY)) | (flags & O_PATH ? 0 : large_file);
  return request.process.files.add(std::move(opened), manner, kept);
}

/// Opens the file that `found`, an O_PATH descriptor, stands for.
Reply open_found(Request& request, Descriptor found, int flags, Mode mode) {
  const struct stat status = status_of(found.get());
  require((flags & O_DIRECTORY) == 0 || S_ISDIR(status.st_mode), ENOTDIR);
  if (flags & O_PATH) return give(request, std::move(found), Manner::stored, flags);
  require((flags & (O_CREAT | O_EXCL)) != (O_CREAT | O_EXCL), EEXIST);
  require(!S_ISLNK(status.st_mode), ELOOP);
  require((flags & O_CREAT) == 0 || !S_ISDIR(status.st_mode), EISDIR);
  if (is_device(status.st_mode)) forbid_other_devices(status, flags);
  if (writes(flags)) forbid_privileged(status.st_mode);

  const mode_t permissions = (flags & O_TMPFILE) == O_TMPFILE ? admit_new_file(request, mode) : 0;
  const auto reopen = [&] {
    return reply(open(path_to(found.get()).c_str(), (flags & passed_flags) | host_flags, permissions));
  };
  // A FIFO's writer waits here for a reader. Its reader waits for a writer at the first read, by polling.
  const bool is_fifo = S_ISFIFO(status.st_mode);
  const bool waits = is_fifo && (flags & O_NONBLOCK) == 0;
  const Reply opened = waits ? request.retry(-ENXIO, reopen) : reopen();
  if (opened < 0) return opened;
  Manner manner = is_fifo ? Manner::stream : Manner::stored;
  if (waits && (flags & O_ACCMODE) == O_RDONLY) manner = Manner::polled;
  return give(request, Descriptor(static_cast<int>(opened)), manner, flags);
}

Reply open_or_create(Request& request, Place& place, int flags, Mode mode) {
  if (Descriptor found = place.find()) return open_found(request, std::move(found), flags, mode);
  if (errno != ENOENT || (flags & O_CREAT) == 0) return -errno;
  const DirectoryEntry entry = place.entry();
  const int creating = (flags & passed_flags) | O_CREAT | O_EXCL | host_flags;
  Descriptor made(openat(entry.directory.get(), entry.name.c_str(), creating, admit_new_file(request, mode)));
  return made ? give(request, std::move(made), Manner::stored, flags) : -errno;
}

Reply sys_openat(Request& request, Directory start, Path path, Flags asked, Mode mode) {
  const auto flags = static_cast<int>(asked & O_PATH ? asked & (O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC) : asked);
  require((flags & (O_CREAT | O_DIRECTORY)) != (O_CREAT | O_DIRECTORY), EINVAL);
  FileTable& files = request.process.files;
  files.next_free();  // fails before anything is created
  if (const std::optional<int> named = descriptor_named(path)) {
    require(files.find(*named) != nullptr, ENOENT);
    return files.add({files.at(*named).file, (flags & O_CLOEXEC) != 0});
  }

  const bool exclusive = (flags & O_CREAT) && (flags & O_EXCL);
  const bool keeps_link = exclusive || ((flags & O_NOFOLLOW) && !path.ends_with('/'));
  Place place(request, start, path, keeps_link ? LastLink::keep : LastLink::follow);
  if (parent_of(place.path()) == "/dev" && (flags & O_PATH) == 0 && is_device(place.type())) {
    return open_found(request, place.exempt().file(), flags, mode);
  }
  const Right right = writes(flags) ? Right::write : Right::read;
  place.authorize(flags & O_PATH ? Right::stat : right);
  // Another process may create the file between the look and the creation.
  const auto attempt = [&] { return open_or_create(request, place, flags, mode); };
  return exclusive ? attempt() : request.retry(-EEXIST, attempt);
}

Reply sys_creat(Request& request, Path path, Mode mode) {
  return sys_openat(request, Directory::working, path, O_CREAT | O_WRONLY | O_TRUNC, mode);
}

/// Counts what a file grows by as written.
void admit_size(Request& request, int host_descriptor, Offset size) {
  require(size >= 0, EINVAL);
  const struct stat status = status_of(host_descriptor);
  forbid_privileged(status.st_mode);
  request.charge(std::max<Offset>(size - status.st_size, 0));
}

int resizable(OpenFile& file) {
  if (file.is_borrowed() && file.origin() != OpenFile::Origin::lent) forbid("resizing a standard stream", EINVAL);
  return file.host();
}

Reply sys_truncate(Request& request, Path path, Offset size) {
  const Descriptor file = file_at(request, Directory::working, path, 0);
  admit_size(request, file.get(), size);
  return without_signals([&] { return reply(truncate(path_to(file.get()).c_str(), size)); });
}

Reply sys_ftruncate(Request& request, OpenFile& file, Offset size) {
  admit_size(request, resizable(file), size);
  return without_signals([&] { return reply(ftruncate(file.host(), size)); });
}

Reply sys_fallocate(Request& request, OpenFile& file, Flags mode, Offset offset, Offset size) {
  require(offset >= 0 && size > 0, EINVAL);
  require(mode == 0, EOPNOTSUPP);
  const int host = resizable(file);
  request.charge(size);
  return without_signals([&] { return reply(fallocate(host, 0, offset, size)); });
}

template <int (*synchronize)(int)>
Reply flush(Request&, OpenFile& file) {
  return file.origin() == OpenFile::Origin::withheld ? -EINVAL : reply(synchronize(file.host()));
}

Reply sys_umask(Request& request, Mode mask) {
  return std::exchange(request.process.umask, static_cast<mode_t>(mask) & ACCESSPERMS);
}

constexpr Row rows[] = {
    row<sys_openat>(SYS_openat, Right::open,
                    "`/dev/stdin`, `/dev/stdout`, `/dev/stderr` and `/dev/fd/N` duplicate the guest's descriptors."),
    row<here<sys_openat>>(SYS_open, Right::open),
    row<sys_creat>(SYS_creat, Right::write),
    row<sys_umask>(SYS_umask, Right::none, "Starts as 022. The host's own mask applies as well."),
    row<sys_truncate>(SYS_truncate, Right::write),
    row<sys_ftruncate>(SYS_ftruncate, Right::none, "Not on a standard stream."),
    row<sys_fallocate>(SYS_fallocate, Right::none, "With no flags."),
    row<flush<fsync>>(SYS_fsync),
    row<flush<fdatasync>>(SYS_fdatasync),
    row<always<0, OpenFile&, Offset, Offset, int>>(SYS_fadvise64, Right::none, "Has no effect."),
};

}  // namespace

constexpr Section open_section{"Opening and sizing files", rows};

}  // namespace mayfly::core::sys

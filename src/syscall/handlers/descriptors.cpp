#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>

#include "syscall/files.h"

namespace mayfly::core::sys {
namespace {

using Manner = OpenFile::Manner;

Reply sys_close(Request& request, int descriptor) {
  request.process.files.at(descriptor) = {};
  return 0;
}

Reply sys_close_range(Request& request, Flags first, Flags last, Flags flags) {
  require(first <= last && (flags & ~(CLOSE_RANGE_CLOEXEC | CLOSE_RANGE_UNSHARE)) == 0, EINVAL);
  FileTable& files = request.process.files;
  for (Size number = first; number <= last && number < files.size(); ++number) {
    if (!files.find(static_cast<int>(number))) continue;
    FileTable::Entry& entry = files.at(static_cast<int>(number));
    entry = flags & CLOSE_RANGE_CLOEXEC ? FileTable::Entry{entry.file, true} : FileTable::Entry{};
  }
  return 0;
}

Reply sys_dup(Request& request, OpenFile& file) { return request.process.files.add({file.shared_from_this()}); }

Reply sys_dup3(Request& request, int from, int to, Flags flags) {
  require(from != to && (flags & ~O_CLOEXEC) == 0, EINVAL);
  FileTable& files = request.process.files;
  return files.put(to, {files.at(from).file, flags != 0});
}

Reply sys_dup2(Request& request, int from, int to) {
  if (from == to) return request.process.files.find(from) ? to : -EBADF;
  return sys_dup3(request, from, to, 0);
}

Reply sys_pipe2(Request& request, GuestAddress into, Flags flags) {
  require((flags & ~(O_CLOEXEC | O_NONBLOCK)) == 0, EINVAL);
  std::array<int, 2> ends{};
  must(pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK));
  const auto common = static_cast<int>(flags);
  return request.add_pair(into, ends, Manner::stream, {common | O_RDONLY, common | O_WRONLY});
}

Reply sys_pipe(Request& request, GuestAddress into) { return sys_pipe2(request, into, 0); }

Reply sys_eventfd2(Request& request, Flags count, Flags flags) {
  Descriptor counter(must(eventfd(count, static_cast<int>(flags | EFD_CLOEXEC | EFD_NONBLOCK))));
  return request.process.files.add(std::move(counter), Manner::stream,
                                   static_cast<int>(flags & ~EFD_SEMAPHORE) | O_RDWR);
}

Reply sys_eventfd(Request& request, Flags count) { return sys_eventfd2(request, count, 0); }

template <class Attempt>
Reply take_lock(Request& request, OpenFile& file, bool waits, Attempt attempt) {
  if (file.is_borrowed()) forbid("locking one of the host's descriptors");
  if (is_device(status_of(file.host()).st_mode)) forbid("locking a device");
  return waits ? request.retry(-EAGAIN, [&] { return reply(attempt()); }) : reply(attempt());
}

Reply sys_flock(Request& request, OpenFile& file, int operation) {
  return take_lock(request, file, (operation & LOCK_NB) == 0, [&] { return flock(file.host(), operation | LOCK_NB); });
}

// A process's locks would be the host's, and shared by all its guests, so each is a lock on the open file instead.
Reply lock_records(Request& request, OpenFile& file, int command, GuestAddress address) {
  auto lock = request.memory.load<struct flock>(address);
  lock.l_pid = 0;
  if (command != F_GETLK && command != F_OFD_GETLK) {
    const bool waits = command == F_SETLKW || command == F_OFD_SETLKW;
    return take_lock(request, file, waits, [&] { return fcntl(file.host(), F_OFD_SETLK, &lock); });
  }
  must(fcntl(file.host(), F_OFD_GETLK, &lock));
  if (lock.l_type != F_UNLCK) lock.l_pid = -1;
  request.memory.store(address, lock);
  return 0;
}

Reply sys_fcntl(Request& request, int descriptor, int command, GuestAddress argument) {
  FileTable& files = request.process.files;
  FileTable::Entry& entry = files.at(descriptor);
  const auto value = static_cast<int>(argument);
  switch (command) {
    case F_DUPFD:
    case F_DUPFD_CLOEXEC:
      require(value >= 0 && std::cmp_less(value, files.limit()), EINVAL);
      return files.add({entry.file, command == F_DUPFD_CLOEXEC}, value);
    case F_GETFD:
      return entry.close_on_exec ? FD_CLOEXEC : 0;
    case F_SETFD:
      entry.close_on_exec = (value & FD_CLOEXEC) != 0;
      return 0;
    case F_GETFL:
      return entry.file->flags();
    case F_SETFL:
      entry.file->set_flags(value);
      return 0;
    case F_GETLK:
    case F_SETLK:
    case F_SETLKW:
    case F_OFD_GETLK:
    case F_OFD_SETLK:
    case F_OFD_SETLKW:
      return lock_records(request, *entry.file, command, argument);
    default:
      return -EINVAL;
  }
}

template <class Answer>
Reply query(Request& request, OpenFile& file, Flags command, GuestAddress into) {
  require(file.origin() != OpenFile::Origin::withheld, ENOTTY);
  Answer answer{};
  must(ioctl(file.host(), command, &answer));
  request.memory.store(into, answer);
  return 0;
}

Reply sys_ioctl(Request& request, int descriptor, Flags command, GuestAddress argument) {
  using KernelTermios = std::array<std::byte, 36>;  // smaller than libc's
  FileTable::Entry& entry = request.process.files.at(descriptor);
  OpenFile& file = *entry.file;
  switch (command) {
    case TCGETS:
      return query<KernelTermios>(request, file, command, argument);
    case TIOCGWINSZ:
      return query<winsize>(request, file, command, argument);
    case FIONREAD:
      return query<int>(request, file, command, argument);
    case FIONBIO:
      file.set_flags(request.memory.load<int>(argument) != 0 ? file.flags() | O_NONBLOCK : file.flags() & ~O_NONBLOCK);
      return 0;
    case FIOCLEX:
    case FIONCLEX:
      entry.close_on_exec = command == FIOCLEX;
      return 0;
    default:
      return -ENOTTY;
  }
}

constexpr Row rows[] = {
    row<sys_close>(SYS_close, Right::none, "A standard or lent descriptor stays open in the host."),
    row<sys_close_range>(SYS_close_range),
    row<sys_dup>(SYS_dup),
    row<sys_dup2>(SYS_dup2),
    row<sys_dup3>(SYS_dup3),
    row<sys_pipe>(SYS_pipe, Right::named),
    row<sys_pipe2>(SYS_pipe2, Right::named),
    row<sys_eventfd>(SYS_eventfd, Right::named),
    row<sys_eventfd2>(SYS_eventfd2, Right::named),
    row<sys_fcntl>(SYS_fcntl, Right::none,
                   "Duplicates, flags and record locks; other commands give `EINVAL`. Every lock belongs to the open "
                   "file, as with `F_OFD_SETLK`."),
    row<sys_flock>(SYS_flock, Right::none, "Not on a device, or on a standard or lent descriptor."),
    row<sys_ioctl>(SYS_ioctl, Right::none,
                   "`TCGETS`, `TIOCGWINSZ`, `FIONREAD`, `FIONBIO`, `FIOCLEX` and `FIONCLEX`; others give `ENOTTY`."),
};

}  // namespace

constexpr Section descriptor_section{"Descriptors and pipes", rows};

}  // namespace mayfly::core::sys

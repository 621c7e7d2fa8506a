#include <linux/futex.h>
#include <sys/mman.h>

#include <algorithm>

#include "syscall/row.h"
#include "syscall/transfer.h"

namespace mayfly::core::sys {
namespace {

/// The whole pages that cover `size` bytes.
Range pages(GuestAddress begin, Size size) {
  require(raw(begin) % page_size == 0, EINVAL);
  return Range::of(begin, size).widened();
}

Access access_for(Flags protection) {
  require((protection & ~(PROT_READ | PROT_WRITE | PROT_EXEC)) == 0, EINVAL);
  if ((protection & PROT_WRITE) && (protection & PROT_EXEC)) forbid("memory that is both writable and executable");
  if (protection & PROT_WRITE) return Access::read_write;
  if (protection & PROT_EXEC) return Access::read_execute;
  return protection & PROT_READ ? Access::read : Access::none;
}

[[noreturn]] void forbid_shared_writes() {
  forbid("a writable shared mapping of a file, whose writes would not reach the file", ENODEV);
}

Range allocate(Request& request, Size size, Access access) {
  constexpr Size address_space = Size{1} << 47;
  require(size < address_space, ENOMEM);
  const std::optional<Range> range = request.space.map(round_up(size, page_size), access);
  if (!range) throw Errno(ENOMEM);
  return *range;
}

Range place(Request& request, GuestAddress wanted, Size size, Access access, Flags flags) {
  if ((flags & (MAP_FIXED | MAP_FIXED_NOREPLACE)) == 0) return allocate(request, size, access);
  const Range range = pages(wanted, size);
  require((flags & MAP_FIXED_NOREPLACE) == 0 || request.space.is_free(range), EEXIST);
  require(range.size() >= size && request.space.map_at(range, access), ENOMEM);
  return range;
}

bool release(Request& request, Range range) {
  if (!request.space.unmap(range)) return false;
  request.process.backings.set(range, Backing::anonymous);
  return true;
}

// The pages are a copy, so a file that shrinks cannot raise SIGBUS in the host. Past its end they hold zeros.
void copy_file(Request& request, OpenFile& file, Offset offset, Range range) {
  const Offset left = std::max<Offset>(status_of(file.host()).st_size - offset, 0);
  const Size size = std::min<Size>(range.size(), left);
  for (Size done = 0; done < size; done += Buffers::most) {
    const Buffers part(request.memory, range.begin + done, size - done);
    const Reply result = receive(request, file, part, {.offset = offset + done});
    require(result >= 0, static_cast<int>(-result));
  }
}

Reply sys_mmap(Request& request, GuestAddress wanted, Size size, Flags protection, Flags flags, int descriptor,
               Offset offset) {
  const Flags type = flags & MAP_TYPE;
  require(size != 0 && offset >= 0 && offset % page_size == 0, EINVAL);
  require(type == MAP_PRIVATE || type == MAP_SHARED || type == MAP_SHARED_VALIDATE, EINVAL);
  const Access access = access_for(protection);
  if (flags & MAP_ANONYMOUS) {
    const Range range = place(request, wanted, size, access, flags);
    request.process.backings.set(range, Backing::anonymous);
    return static_cast<Reply>(range.begin);
  }

  OpenFile& file = *request.process.files.at(descriptor).file;
  const bool shares_writes = type != MAP_PRIVATE && access == Access::read_write;
  require((file.flags() & O_ACCMODE) == O_RDWR || ((file.flags() & O_ACCMODE) == O_RDONLY && !shares_writes), EACCES);
  require(S_ISREG(status_of(file.host()).st_mode), ENODEV);
  if (shares_writes) forbid_shared_writes();
  const Range range = place(request, wanted, size, Access::read_write, flags);
  try {
    copy_file(request, file, offset, range);
    require(request.space.protect(range, access), ENOMEM);
  } catch (const Errno&) {
    release(request, range);
    throw;
  }
  request.process.backings.set(range, type == MAP_PRIVATE ? Backing::private_file : Backing::shared_file);
  return static_cast<Reply>(range.begin);
}

Reply sys_munmap(Request& request, GuestAddress begin, Size size) {
  const Range range = pages(begin, size);
  return !range.empty() && release(request, range) ? 0 : -EINVAL;
}

Reply sys_mprotect(Request& request, GuestAddress begin, Size size, Flags protection) {
  const Range range = pages(begin, size);
  const Access access = access_for(protection);
  request.process.backings.for_each(range, [&](Range, Backing backing) {
    if (backing == Backing::shared_file && access == Access::read_write) forbid_shared_writes();
  });
  return size == 0 || (!range.empty() && request.space.protect(range, access)) ? 0 : -ENOMEM;
}

/// Skips pages of zeros, which then take no memory.
void copy_pages(Request& request, Range from, GuestAddress to) {
  static constexpr std::array<std::byte, page_size> zeros{};
  std::array<std::byte, page_size> page;
  for (Size done = 0; done < from.size(); done += page_size) {
    request.interrupt().check();
    request.memory.read(from.begin + done, page);
    if (page != zeros) request.memory.write(to + done, page);
  }
}

Reply sys_mremap(Request& request, GuestAddress begin, Size old_size, Size new_size, Flags flags) {
  const Range old = pages(begin, old_size);
  const Range resized = pages(begin, new_size);
  require((flags & ~MREMAP_MAYMOVE) == 0 && !old.empty() && resized.size() >= std::max<Size>(new_size, 1), EINVAL);
  const std::optional<Access> access = request.space.access(old);
  if (!access) return -EFAULT;
  if (resized.end <= old.end) {
    return resized == old || release(request, {resized.end, old.end}) ? static_cast<Reply>(begin) : -EINVAL;
  }

  require(request.process.backings.all(old, Backing::anonymous), ENOMEM);
  const Range extra{old.end, resized.end};
  if (request.space.is_free(extra) && request.space.map_at(extra, *access)) return static_cast<Reply>(begin);
  require((flags & MREMAP_MAYMOVE) && access == Access::read_write, ENOMEM);
  const Range moved = allocate(request, new_size, *access);
  copy_pages(request, old, moved.begin);
  release(request, old);
  return static_cast<Reply>(moved.begin);
}

Reply sys_madvise(Request& request, GuestAddress begin, Size size, int advice) {
  const Range range = pages(begin, size);
  if (size == 0) return 0;
  require(!range.empty() && request.space.is_mapped(range), ENOMEM);
  const RangeMap<Backing>& backings = request.process.backings;
  switch (advice) {
    case MADV_DONTNEED:
      backings.for_each(range, [&](Range part, Backing backing) {
        require(backing != Backing::anonymous || request.space.clear(part), EINVAL);
      });
      return 0;
    case MADV_WIPEONFORK:
    case MADV_KEEPONFORK:
      require(backings.all(range, Backing::anonymous), EINVAL);
      return request.space.wipe_in_snapshots(range, advice == MADV_WIPEONFORK) ? 0 : -EINVAL;
    case MADV_NORMAL:
    case MADV_RANDOM:
    case MADV_SEQUENTIAL:
    case MADV_WILLNEED:
    case MADV_FREE:
    case MADV_HUGEPAGE:
    case MADV_NOHUGEPAGE:
    case MADV_DONTDUMP:
    case MADV_DODUMP:
      return 0;
    default:
      return -EINVAL;
  }
}

Reply sys_msync(Request& request, GuestAddress begin, Size size, Flags) {
  return size == 0 || request.space.is_mapped(pages(begin, size)) ? 0 : -ENOMEM;
}

Reply sys_brk(Request& request, GuestAddress wanted) { return static_cast<Reply>(request.space.set_break(wanted)); }

// A guest has one thread, so nothing can wake a waiter.
Reply sys_futex(Request& request, GuestAddress word, int operation, int expected, GuestAddress limit) {
  require(raw(word) % sizeof(int) == 0, EINVAL);
  const int command = operation & FUTEX_CMD_MASK;
  if (command == FUTEX_WAKE || command == FUTEX_WAKE_BITSET) return 0;
  require(command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET, ENOSYS);
  Timeout timeout;
  if (raw(limit) != 0) {
    const clockid_t clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    timeout = to_duration(request.memory.load<timespec>(limit));
    if (command == FUTEX_WAIT_BITSET) *timeout -= host_time(clock);
  }
  require(request.memory.load<int>(word) == expected, EAGAIN);
  request.wait({}, timeout);
  return -ETIMEDOUT;
}

constexpr Row rows[] = {
    row<sys_brk>(SYS_brk),
    row<sys_mmap>(SYS_mmap, Right::none,
                  "A file is copied when it is mapped. A writable shared mapping of a file is denied, as is memory "
                  "that is both writable and executable."),
    row<sys_munmap>(SYS_munmap),
    row<sys_mprotect>(SYS_mprotect, Right::none, "Denies what `mmap` does."),
    row<sys_mremap>(SYS_mremap, Right::none,
                    "Grows only anonymous memory, and moves it only if it is writable. No `MREMAP_FIXED`."),
    row<sys_madvise>(SYS_madvise, Right::none,
                     "`MADV_WIPEONFORK` applies to snapshots. `MADV_DONTNEED` leaves a mapped file as it is."),
    row<sys_msync>(SYS_msync),
    row<sys_futex>(SYS_futex, Right::none, "Waits and wakes, for one thread."),
};

}  // namespace

constexpr Section memory_section{"Memory", rows};

}  // namespace mayfly::core::sys

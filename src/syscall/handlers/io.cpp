#include "syscall/row.h"
#include "syscall/transfer.h"

namespace mayfly::core::sys {
namespace {

using Mover = Reply(Request&, OpenFile&, const Buffers&, const Transfer&);

template <Mover move>
Reply plain(Request& request, OpenFile& file, GuestAddress buffer, Size size) {
  return move(request, file, {request.memory, buffer, size}, {});
}

template <Mover move>
Reply plain_at(Request& request, OpenFile& file, GuestAddress buffer, Size size, Offset offset) {
  return move(request, file, {request.memory, buffer, size}, {offset});
}

template <Mover move>
Reply vectored(Request& request, OpenFile& file, GuestAddress vector, Size count) {
  return move(request, file, Buffers::from_vector(request.memory, vector, count), {});
}

template <Mover move>
Reply vectored_at(Request& request, OpenFile& file, GuestAddress vector, Size count, Offset offset) {
  return move(request, file, Buffers::from_vector(request.memory, vector, count), {offset});
}

Reply sys_lseek(Request&, OpenFile& file, Offset offset, int whence) {
  require(file.origin() != OpenFile::Origin::withheld, ESPIPE);
  return reply(lseek(file.host(), offset, whence));
}

Reply sys_sendfile(Request& request, OpenFile& to, OpenFile& from, GuestAddress position, Size most) {
  require((from.flags() & O_ACCMODE) != O_WRONLY, EBADF);
  require(from.origin() != OpenFile::Origin::withheld && (to.flags() & O_APPEND) == 0, EINVAL);
  const struct stat status = status_of(from.host());
  require(S_ISREG(status.st_mode), EINVAL);
  if (raw(position) != 0) request.memory.require(Range::of(position, sizeof(Offset)), Access::read_write);
  const Offset start =
      raw(position) != 0 ? request.memory.load<Offset>(position) : must(lseek(from.host(), 0, SEEK_CUR));
  require(start >= 0, EINVAL);

  const Size size = std::min({most, Buffers::most, static_cast<Size>(std::max<Offset>(status.st_size - start, 0))});
  std::vector<std::byte> piece(std::min(size, piece_size));
  const Reply sent = send(request, to, size, [&](Size skip, Size count, const Buffers::Move& move) {
    const Reply got = reply(pread(from.host(), piece.data(), count, start + static_cast<Offset>(skip)));
    return got <= 0 ? got : move(std::array{iovec{piece.data(), static_cast<Size>(got)}});
  });
  if (sent <= 0) return sent;
  request.store_if_asked(position, start + sent);
  if (raw(position) == 0) must(lseek(from.host(), start + sent, SEEK_SET));
  return sent;
}

constexpr Row rows[] = {
    row<plain<receive>>(SYS_read, Right::none, "Standard input needs `stdio`."),
    row<plain<send>>(SYS_write, Right::none, "Without `stdio`, standard output and error go to the call's buffer."),
    row<plain_at<receive>>(SYS_pread64),
    row<plain_at<send>>(SYS_pwrite64),
    row<vectored<receive>>(SYS_readv),
    row<vectored<send>>(SYS_writev),
    row<vectored_at<receive>>(SYS_preadv),
    row<vectored_at<send>>(SYS_pwritev),
    row<sys_lseek>(SYS_lseek),
    row<sys_sendfile>(SYS_sendfile, Right::none, "From a regular file."),
    row<always<-ENOSYS>>(SYS_copy_file_range, Right::none, "Always `ENOSYS`, on which libraries copy by other means."),
};

}  // namespace

constexpr Section io_section{"Reading and writing", rows};

}  // namespace mayfly::core::sys

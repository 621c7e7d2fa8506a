#include "syscall/transfer.h"

#include <climits>
#include <csignal>

#include "syscall/signals.h"

namespace mayfly::core::sys {
namespace {

using Manner = OpenFile::Manner;

constexpr std::size_t output_capacity = 16 << 10;

bool is_ready(OpenFile& file, short event) {
  pollfd watched{.fd = file.host(), .events = event};
  return poll(&watched, 1, 0) > 0;
}

/// Repeats `step(done, count)` as a blocking syscall would: until some bytes have moved, or all if `wants_all`.
template <class Step>
Reply repeat(Request& request, OpenFile& file, short event, const Transfer& transfer, std::uint64_t size,
             bool wants_all, Step step) {
  const bool polled = file.manner() == Manner::polled && size != 0 && !transfer.offset;
  const std::uint64_t most = polled && event == POLLOUT ? PIPE_BUF : piece_size;
  const bool blocks = file.blocks() && (transfer.flags & MSG_DONTWAIT) == 0;
  Reply done = 0;
  for (;;) {
    const Reply moved = polled && !is_ready(file, event) ? -EAGAIN : step(done, std::min(size - done, most));
    if (moved == -EAGAIN && blocks && await(request, file, event)) continue;
    if (moved <= 0) return done != 0 ? done : moved;
    done += moved;
    if (!wants_all || std::cmp_greater_equal(done, size)) return done;
    request.interrupt().check();
  }
}

/// As preadv2 and pwritev2 take it.
off_t position(const Transfer& transfer, std::uint64_t done) {
  return transfer.offset ? static_cast<off_t>(*transfer.offset + done) : -1;
}

template <class Syscall>
Reply exchange_message(Syscall syscall, OpenFile& socket, std::span<const iovec> pieces, const Transfer& transfer) {
  msghdr plain{};
  msghdr& message = transfer.message ? *transfer.message : plain;
  message.msg_iov = const_cast<iovec*>(pieces.data());
  message.msg_iovlen = pieces.size();
  return reply(syscall(socket.host(), &message, transfer.flags | MSG_DONTWAIT | MSG_NOSIGNAL));
}

/// Keeps the start of what a guest without the `stdio` rule prints.
Reply capture(CallTally& call, std::uint64_t size, const Source& source) {
  const std::uint64_t room = std::min(size, output_capacity - call.output.size());
  const Reply kept = source(0, room, [&](std::span<const iovec> pieces) {
    const std::size_t before = call.output.size();
    for (const iovec& piece : pieces) call.output.append(static_cast<const char*>(piece.iov_base), piece.iov_len);
    return static_cast<Reply>(call.output.size() - before);
  });
  if (std::cmp_less(kept, room)) return kept;
  call.output_dropped += size - room;
  return static_cast<Reply>(size);
}

}  // namespace

bool await(Request& request, OpenFile& file, short event) {
  Timeout timeout;
  if (file.manner() == Manner::socket) {
    const auto limit = socket_option<timeval>(file, event == POLLIN ? SO_RCVTIMEO : SO_SNDTIMEO);
    if (timerisset(&limit)) timeout = to_duration({limit.tv_sec, limit.tv_usec * 1000});
  }
  pollfd watched{.fd = file.host(), .events = event};
  return request.wait({&watched, 1}, timeout) > 0;
}

Reply without_signals(const std::function<Reply()>& syscall) {
  sigset_t held;
  sigset_t before;
  sigemptyset(&held);
  sigaddset(&held, SIGPIPE);
  sigaddset(&held, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &held, &before);
  sigset_t pending{};  // one that was waiting for the host stays
  if (sigismember(&before, SIGPIPE) || sigismember(&before, SIGXFSZ)) sigpending(&pending);

  const Reply result = syscall();
  const int raised = result == -EPIPE ? SIGPIPE : SIGXFSZ;
  if ((result == -EPIPE || result == -EFBIG) && !sigismember(&pending, raised)) {
    sigemptyset(&held);
    sigaddset(&held, raised);
    const timespec at_once{};
    sigtimedwait(&held, nullptr, &at_once);
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return result;
}

Reply receive(Request& request, OpenFile& file, const Buffers& into, const Transfer& transfer) {
  require((file.flags() & O_ACCMODE) != O_WRONLY, EBADF);
  require(transfer.offset.value_or(0) >= 0, EINVAL);
  if (file.origin() == OpenFile::Origin::withheld) {
    request.authorize({Rule::Verb::stdio});
    OpenFile input(OpenFile::Origin::standard, STDIN_FILENO);  // for this syscall alone
    return receive(request, input, into, transfer);
  }
  // Unlike recv, a read of no bytes returns at once.
  const bool by_message = file.manner() == Manner::socket && !transfer.offset && (into.size() != 0 || transfer.message);
  const bool wants_all =
      file.manner() == Manner::stored ||
      ((transfer.flags & (MSG_WAITALL | MSG_PEEK)) == MSG_WAITALL && socket_option<int>(file, SO_TYPE) == SOCK_STREAM);
  bool at_end = false;
  return repeat(request, file, POLLIN, transfer, into.size(), wants_all, [&](std::uint64_t done, std::uint64_t count) {
    if (at_end) return Reply{0};
    const Reply moved = into.fill(done, count, [&](std::span<const iovec> pieces) {
      if (by_message) return exchange_message(recvmsg, file, pieces, transfer);
      return reply(preadv2(file.host(), pieces.data(), static_cast<int>(pieces.size()), position(transfer, done), 0));
    });
    at_end = file.manner() == Manner::stored && std::cmp_less(moved, count);
    return moved;
  });
}

Reply send(Request& request, OpenFile& file, const Buffers& from, const Transfer& transfer) {
  from.require(Access::read);
  return send(request, file, from.size(), std::bind_front(&Buffers::drain, &from), transfer);
}

Reply send(Request& request, OpenFile& file, std::uint64_t size, const Source& source, const Transfer& transfer) {
  require((file.flags() & O_ACCMODE) != O_RDONLY, EBADF);
  require(transfer.offset.value_or(0) >= 0, EINVAL);
  if (file.origin() == OpenFile::Origin::withheld) {
    return transfer.offset ? -ESPIPE : capture(request.process.call, size, source);
  }
  const bool by_message = file.manner() == Manner::socket && !transfer.offset;
  require(!by_message || size <= piece_size || socket_option<int>(file, SO_TYPE) == SOCK_STREAM, EMSGSIZE);

  request.charge(size);
  const Reply sent = repeat(request, file, POLLOUT, transfer, size, true, [&](std::uint64_t done, std::uint64_t count) {
    return source(done, count, [&](std::span<const iovec> pieces) {
      if (by_message) return exchange_message(sendmsg, file, pieces, transfer);
      return without_signals([&] {
        return reply(
            pwritev2(file.host(), pieces.data(), static_cast<int>(pieces.size()), position(transfer, done), 0));
      });
    });
  });
  request.process.call.written_bytes -= size - std::max<Reply>(sent, 0);
  if (sent == -EPIPE && (transfer.flags & MSG_NOSIGNAL) == 0) raise_broken_pipe(request.process.signals);
  return sent;
}

}  // namespace mayfly::core::sys

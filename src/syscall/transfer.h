// Moving bytes between a guest and a file. The host's syscalls never block, and never raise a signal in the host.
#pragma once

#include <sys/socket.h>

#include <functional>
#include <optional>

#include "syscall/buffers.h"
#include "syscall/request.h"

namespace mayfly::core::sys {

/// The most that one of the host's syscalls moves, so that a deadline is seen between two. No datagram is larger.
inline constexpr std::uint64_t piece_size = 256 << 10;

/// What goes beyond plain read and write.
struct Transfer {
  std::optional<std::int64_t> offset;  // as for pread
  int flags = 0;                       // as for recv
  msghdr* message = nullptr;           // a socket's address, and the flags that it gives back
};

Reply receive(Request& request, OpenFile& file, const Buffers& into, const Transfer& transfer = {});
Reply send(Request& request, OpenFile& file, const Buffers& from, const Transfer& transfer = {});

/// Sends bytes of the host's. `source` is given how many have gone and how many may, and passes those to its Move.
using Source = std::function<Reply(std::uint64_t skip, std::uint64_t count, const Buffers::Move&)>;
Reply send(Request& request, OpenFile& file, std::uint64_t size, const Source& source, const Transfer& transfer = {});

template <class T>
T socket_option(OpenFile& socket, int name) {
  T value{};
  socklen_t size = sizeof value;
  must(getsockopt(socket.host(), SOL_SOCKET, name, &value, &size));
  return value;
}

/// Waits for POLLIN or POLLOUT. False if a socket's own timeout passes first.
bool await(Request& request, OpenFile& file, short event);

/// Runs a syscall of the host that may raise SIGPIPE or SIGXFSZ, and discards the signal.
Reply without_signals(const std::function<Reply()>& syscall);

}  // namespace mayfly::core::sys

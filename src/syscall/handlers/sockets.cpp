// TCP and UDP under the rules. A Unix socket could reach any service on the machine, so a guest has only pairs.
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>

#include "syscall/row.h"
#include "syscall/transfer.h"

namespace mayfly::core::sys {
namespace {

using Manner = OpenFile::Manner;

constexpr int creation_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;  // equal to O_NONBLOCK and O_CLOEXEC

struct Address {
  sockaddr_storage storage{};
  socklen_t size = sizeof storage;

  sockaddr* data() { return reinterpret_cast<sockaddr*>(&storage); }
};

/// The guest's struct msghdr.
struct Message {
  GuestAddress name;
  int name_size;
  int padding;
  GuestAddress vector;
  Size count;
  GuestAddress control;
  Size control_size;
  int flags;
};

int host_socket(OpenFile& file) {
  require(file.manner() == Manner::socket, ENOTSOCK);
  return file.host();
}

int own_socket(OpenFile& file) {
  const int host = host_socket(file);
  if (file.is_borrowed()) forbid("giving one of the host's sockets another address");
  return host;
}

/// Copies an address from the guest, and checks the copy against the policy.
Address allowed_address(Request& request, GuestAddress from, int size) {
  Address address{.size = static_cast<socklen_t>(size)};
  require(address.size >= sizeof(sa_family_t) && address.size <= sizeof address.storage, EINVAL);
  request.memory.read(from, std::as_writable_bytes(std::span(&address.storage, 1)).first(address.size));
  const sa_family_t family = address.storage.ss_family;
  if (family != AF_INET && family != AF_INET6) forbid("an address that is not IPv4 or IPv6", EAFNOSUPPORT);
  require(address.size >= (family == AF_INET ? sizeof(sockaddr_in) : offsetof(sockaddr_in6, sin6_scope_id)), EINVAL);
  const auto verb = request.right() == Right::listen ? Rule::Verb::listen : Rule::Verb::connect;
  request.authorize(Rule::for_address(verb, address.storage));
  return address;
}

/// Stores as much as fits, and then the whole size.
void store_address(Request& request, const Address& address, GuestAddress into, GuestAddress size_at) {
  const auto capacity = request.memory.load<int>(size_at);
  require(capacity >= 0, EINVAL);
  request.memory.write(into,
                       std::as_bytes(std::span(&address.storage, 1)).first(std::min<Size>(capacity, address.size)));
  request.memory.store(size_at, address.size);
}

Reply sys_socket(Request& request, int family, Flags type, int protocol) {
  const auto flags = static_cast<int>(type & creation_flags);
  const auto kind = static_cast<int>(type & ~creation_flags);
  const bool is_tcp = kind == SOCK_STREAM && (protocol == 0 || protocol == IPPROTO_TCP);
  const bool is_udp = kind == SOCK_DGRAM && (protocol == 0 || protocol == IPPROTO_UDP);
  if ((family != AF_INET && family != AF_INET6) || (!is_tcp && !is_udp)) {
    forbid("a socket that is not TCP or UDP", EAFNOSUPPORT);
  }
  Descriptor made(must(socket(family, kind | creation_flags, protocol)));
  return request.process.files.add(std::move(made), Manner::socket, flags | O_RDWR);
}

Reply sys_socketpair(Request& request, int family, Flags type, int protocol, GuestAddress into) {
  require(family == AF_UNIX, EOPNOTSUPP);
  std::array<int, 2> ends{};
  must(socketpair(AF_UNIX, static_cast<int>(type | creation_flags), protocol, ends.data()));
  const int flags = static_cast<int>(type & creation_flags) | O_RDWR;
  return request.add_pair(into, ends, Manner::socket, {flags, flags});
}

Reply sys_bind(Request& request, OpenFile& file, GuestAddress from, int size) {
  const int host = own_socket(file);
  Address address = allowed_address(request, from, size);
  must(bind(host, address.data(), address.size));
  file.bound = true;
  return 0;
}

Reply sys_listen(Request& request, OpenFile& file, int backlog) {
  const int host = own_socket(file);
  if (!file.bound) {  // Linux would choose a port, on every interface
    const auto family = static_cast<sa_family_t>(socket_option<int>(file, SO_DOMAIN));
    require(family != AF_UNIX, EINVAL);
    request.authorize(Rule::for_address(Rule::Verb::listen, {.ss_family = family}));
  }
  return reply(listen(host, backlog));
}

Reply sys_connect(Request& request, OpenFile& file, GuestAddress from, int size) {
  const int host = own_socket(file);
  Address address = allowed_address(request, from, size);
  const auto attempt = [&] { return reply(connect(host, address.data(), address.size)); };
  const Reply result = attempt();
  const bool pending = result == -EINPROGRESS || result == -EALREADY;
  return pending && file.blocks() && await(request, file, POLLOUT) ? attempt() : result;
}

Reply sys_accept4(Request& request, OpenFile& file, GuestAddress into, GuestAddress size_at, Flags flags) {
  require((flags & ~creation_flags) == 0, EINVAL);
  const int host = host_socket(file);
  // Linux has no flag that keeps one accept from blocking, and another thread may win the race after a poll.
  if ((must(fcntl(host, F_GETFL)) & O_NONBLOCK) == 0) forbid("accepting on a lent socket that lacks O_NONBLOCK");
  request.process.files.next_free();  // fails before a connection is taken
  for (;;) {
    Address peer;
    if (Descriptor accepted{accept4(host, peer.data(), &peer.size, creation_flags)}) {
      if (raw(into) != 0) store_address(request, peer, into, size_at);
      return request.process.files.add(std::move(accepted), Manner::socket, static_cast<int>(flags) | O_RDWR);
    }
    if (errno != EAGAIN) return -errno;
    if (!file.blocks() || !await(request, file, POLLIN)) return -EAGAIN;
  }
}

Reply sys_accept(Request& request, OpenFile& file, GuestAddress into, GuestAddress size_at) {
  return sys_accept4(request, file, into, size_at, 0);
}

Reply sys_shutdown(Request&, OpenFile& file, int how) { return reply(shutdown(host_socket(file), how)); }

template <auto ask>
Reply address_of(Request& request, OpenFile& file, GuestAddress into, GuestAddress size_at) {
  Address address;
  must(ask(host_socket(file), address.data(), &address.size));
  store_address(request, address, into, size_at);
  return 0;
}

Reply send_message(Request& request, OpenFile& file, const Buffers& from, Flags flags, GuestAddress to, int to_size) {
  host_socket(file);
  require((flags & ~(MSG_DONTWAIT | MSG_NOSIGNAL | MSG_MORE | MSG_EOR | MSG_CONFIRM)) == 0, EOPNOTSUPP);
  Address address{.size = 0};
  if (raw(to) != 0 && to_size != 0) address = allowed_address(request, to, to_size);
  msghdr message{.msg_name = address.size != 0 ? address.data() : nullptr, .msg_namelen = address.size};
  return send(request, file, from, {.flags = static_cast<int>(flags), .message = &message});
}

Reply sys_sendto(Request& request, OpenFile& file, GuestAddress buffer, Size size, Flags flags, GuestAddress to,
                 int to_size) {
  return send_message(request, file, {request.memory, buffer, size}, flags, to, to_size);
}

Reply sys_sendmsg(Request& request, OpenFile& file, GuestAddress header, Flags flags) {
  const auto message = request.memory.load<Message>(header);
  if (message.control_size != 0) forbid("control messages, which can carry descriptors and credentials", EOPNOTSUPP);
  const Buffers from = Buffers::from_vector(request.memory, message.vector, message.count);
  return send_message(request, file, from, flags, message.name, message.name_size);
}

struct Received {
  Reply size;
  int flags;
};

// With no room for control messages, Linux discards any descriptors that were sent, and reports MSG_CTRUNC.
Received receive_message(Request& request, OpenFile& file, const Buffers& into, Flags flags, GuestAddress sender_at,
                         GuestAddress size_at) {
  host_socket(file);
  require((flags & ~(MSG_DONTWAIT | MSG_NOSIGNAL | MSG_PEEK | MSG_WAITALL | MSG_TRUNC | MSG_CMSG_CLOEXEC)) == 0,
          EOPNOTSUPP);
  Address sender;
  msghdr message{.msg_name = sender.data(), .msg_namelen = sender.size};
  const Reply size = receive(request, file, into, {.flags = static_cast<int>(flags), .message = &message});
  sender.size = message.msg_namelen;
  if (size >= 0 && raw(sender_at) != 0) store_address(request, sender, sender_at, size_at);
  return {size, message.msg_flags};
}

Reply sys_recvfrom(Request& request, OpenFile& file, GuestAddress buffer, Size size, Flags flags,
                   GuestAddress sender_at, GuestAddress size_at) {
  return receive_message(request, file, {request.memory, buffer, size}, flags, sender_at, size_at).size;
}

Reply sys_recvmsg(Request& request, OpenFile& file, GuestAddress header, Flags flags) {
  const auto message = request.memory.load<Message>(header);
  const Buffers into = Buffers::from_vector(request.memory, message.vector, message.count);
  const Received received =
      receive_message(request, file, into, flags, message.name, header + offsetof(Message, name_size));
  if (received.size < 0) return received.size;
  request.memory.store(header + offsetof(Message, control_size), Size{0});
  request.memory.store(header + offsetof(Message, flags), received.flags);
  return received.size;
}

/// Options whose values are plain numbers, and that concern this socket alone. SO_LINGER would make close block.
constexpr std::pair<int, int> options[] = {
    {SOL_SOCKET, SO_ACCEPTCONN}, {SOL_SOCKET, SO_BROADCAST},      {SOL_SOCKET, SO_DOMAIN},
    {SOL_SOCKET, SO_ERROR},      {SOL_SOCKET, SO_KEEPALIVE},      {SOL_SOCKET, SO_PROTOCOL},
    {SOL_SOCKET, SO_RCVBUF},     {SOL_SOCKET, SO_RCVTIMEO},       {SOL_SOCKET, SO_REUSEADDR},
    {SOL_SOCKET, SO_REUSEPORT},  {SOL_SOCKET, SO_SNDBUF},         {SOL_SOCKET, SO_SNDTIMEO},
    {SOL_SOCKET, SO_TYPE},       {IPPROTO_TCP, TCP_CORK},         {IPPROTO_TCP, TCP_KEEPCNT},
    {IPPROTO_TCP, TCP_KEEPIDLE}, {IPPROTO_TCP, TCP_KEEPINTVL},    {IPPROTO_TCP, TCP_NODELAY},
    {IPPROTO_TCP, TCP_QUICKACK}, {IPPROTO_TCP, TCP_USER_TIMEOUT}, {IPPROTO_IP, IP_TTL},
    {IPPROTO_IPV6, IPV6_V6ONLY},
};

using OptionValue = std::array<std::byte, sizeof(timeval)>;

/// How much of a value the host passes on.
socklen_t option_size(int level, int name, int size) {
  require(size >= 0, EINVAL);
  require(std::ranges::count(options, std::pair(level, name)) != 0, ENOPROTOOPT);
  return std::min<socklen_t>(size, sizeof(OptionValue));
}

Reply sys_setsockopt(Request& request, OpenFile& file, int level, int name, GuestAddress from, int size) {
  const int host = host_socket(file);
  OptionValue value{};
  const socklen_t used = option_size(level, name, size);
  request.memory.read(from, std::span(value).first(used));
  return reply(setsockopt(host, level, name, value.data(), used));
}

Reply sys_getsockopt(Request& request, OpenFile& file, int level, int name, GuestAddress into, GuestAddress size_at) {
  const int host = host_socket(file);
  OptionValue value{};
  socklen_t used = option_size(level, name, request.memory.load<int>(size_at));
  must(getsockopt(host, level, name, value.data(), &used));
  request.memory.write(into, std::span(value).first(used));
  request.memory.store(size_at, used);
  return 0;
}

constexpr Row rows[] = {
    row<sys_socket>(SYS_socket, Right::network, "TCP and UDP, over IPv4 and IPv6."),
    row<sys_socketpair>(SYS_socketpair, Right::named),
    row<sys_bind>(SYS_bind, Right::listen),
    row<sys_listen>(SYS_listen, Right::listen, "Needs no further rule after `bind`."),
    row<sys_connect>(SYS_connect, Right::connect),
    row<sys_accept>(SYS_accept),
    row<sys_accept4>(SYS_accept4, Right::none, "A lent socket must have `O_NONBLOCK` in the host."),
    row<sys_shutdown>(SYS_shutdown),
    row<address_of<getsockname>>(SYS_getsockname),
    row<address_of<getpeername>>(SYS_getpeername),
    row<sys_sendto>(SYS_sendto, Right::connect, "Needs no rule without an address."),
    row<sys_sendmsg>(SYS_sendmsg, Right::connect, "As `sendto`. Control messages are denied."),
    row<sys_recvfrom>(SYS_recvfrom),
    row<sys_recvmsg>(SYS_recvmsg, Right::none, "Control messages are discarded."),
    row<sys_setsockopt>(SYS_setsockopt, Right::none,
                        "Buffers, timeouts, reuse, keep-alive and TCP's delays; others give `ENOPROTOOPT`."),
    row<sys_getsockopt>(SYS_getsockopt, Right::none, "The same, and the socket's type and error."),
};

}  // namespace

constexpr Section socket_section{"Sockets", rows};

}  // namespace mayfly::core::sys

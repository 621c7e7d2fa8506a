#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/select.h>
#include <sys/socket.h>

#include "tour.h"

namespace {

char text[64];

/// Gives a socket some free port on loopback, and says which.
sockaddr_in bind_anywhere(long socket) {
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  socklen_t size = sizeof address;
  TRY(bind, socket, &address, 3);
  TRY(bind, socket, &address, size);
  TRY(getsockname, socket, &address, &size);
  SHOW(size);
  return address;
}

void tour_tcp() {
  const long server = TRY(socket, AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  const long client = TRY(socket, AF_INET, SOCK_STREAM, IPPROTO_TCP);
  const timeval moment{0, 1000};
  sockaddr_in address = bind_anywhere(server);
  socklen_t size = sizeof address;
  TRY(connect, client, &address, size);
  TRY(accept, server, nullptr, nullptr);
  if (TRY(listen, server, 4) != 0 || TRY(connect, client, &address, size) != 0) return;
  TRY(connect, client, &address, size);
  sockaddr_in peer{};
  size = 4;
  const long accepted = TRY(accept4, server, &peer, &size, SOCK_NONBLOCK);
  SHOW(size + peer.sin_family + peer.sin_addr.s_addr);
  TRY(getpeername, client, &peer, &size);
  SHOW(peer.sin_port == address.sin_port);
  TRY(getpeername, server, &peer, &size);
  TRY(setsockopt, server, SOL_SOCKET, SO_RCVTIMEO, &moment, sizeof moment);
  TRY(accept, server, nullptr, nullptr);

  int value = 1;
  size = 64;
  TRY(setsockopt, client, IPPROTO_TCP, TCP_NODELAY, &value, sizeof value);
  TRY(setsockopt, client, IPPROTO_TCP, TCP_NODELAY, &value, 1);
  TRY(setsockopt, client, SOL_SOCKET, 7777, &value, sizeof value);
  TRY(getsockopt, server, SOL_SOCKET, SO_ACCEPTCONN, &value, &size);
  SHOW(size + value);

  TRY(read, accepted, text, 10);
  TRY(read, client, text, 0);
  TRY(recvfrom, client, text, 10, MSG_DONTWAIT, nullptr, nullptr);
  TRY(write, accepted, "hello ", 6);
  TRY(sendto, accepted, "world", 5, 0, nullptr, 0);
  TRY(recvfrom, client, text, 2, MSG_PEEK, nullptr, nullptr);
  TRY(recvfrom, client, text, 11, MSG_WAITALL, &peer, &size);
  printf("  %s, from %u bytes\n", text, size);
  TRY(shutdown, accepted, SHUT_WR);
  TRY(read, client, text, 10);
  TRY(sendto, accepted, "late", 4, MSG_NOSIGNAL, nullptr, 0);
}

void tour_udp() {
  const long receiver = TRY(socket, AF_INET, SOCK_DGRAM, 0);
  const long sender = TRY(socket, AF_INET, SOCK_DGRAM, 0);
  sockaddr_in address = bind_anywhere(receiver);
  iovec out[] = {{const_cast<char*>("data"), 4}, {const_cast<char*>("gram"), 4}};
  iovec in[] = {{text, 2}, {text + 2, 4}};
  msghdr message{.msg_name = &address, .msg_namelen = sizeof address, .msg_iov = out, .msg_iovlen = 2};
  TRY(write, sender, "lost", 4);
  if (TRY(sendmsg, sender, &message, 0) < 0) return;
  TRY(sendto, sender, "a second one", 12, 0, &address, sizeof address);
  TRY(sendto, sender, "", 0, 0, &address, sizeof address);
  message.msg_iov = in;
  TRY(recvmsg, receiver, &message, 0);
  printf("  %.6s, flags %#x, from %x\n", text, message.msg_flags, address.sin_addr.s_addr);
  TRY(recvfrom, receiver, text, 1, MSG_TRUNC, nullptr, nullptr);
  TRY(read, receiver, text, 10);
  TRY(recvmsg, receiver, nowhere, 0);
}

}  // namespace

void tour_sockets() {
  tour_tcp();
  tour_udp();
  int ends[2];
  TRY(socketpair, AF_UNIX, SOCK_SEQPACKET, 0, ends);
  TRY(write, ends[0], "one", 3);
  TRY(write, ends[0], "two", 3);
  TRY(read, ends[1], text, 10);
  TRY(lseek, ends[1], 0, SEEK_SET);
  TRY(listen, 1, 1);
  TRY(recvfrom, 1, text, 1, 0, nullptr, nullptr);
  TRY(shutdown, closed, SHUT_RD);
}

void tour_polling() {
  int ends[2];
  MAKE(pipe, ends);
  pollfd polled[] = {{ends[0], POLLIN}, {ends[1], POLLIN | POLLOUT}, {closed, POLLIN}, {-1, POLLIN, POLLIN}};
  timespec moment{0, 1000};
  TRY(poll, polled, 1, 1);
  TRY(ppoll, polled, 1, &moment, nullptr, 8);
  SHOW(moment.tv_nsec);
  TRY(poll, polled, 4, -1);
  for (const pollfd& entry : polled) SHOW(entry.revents);
  TRY(poll, nowhere, 1, 0);
  TRY(poll, nullptr, 0, 0);

  const long both = 1L << ends[0] | 1L << ends[1];
  long reading = both;
  long writing = both;
  long unknown = 1L << 30;
  timeval brief{0, 100};
  TRY(select, 5, &reading, nullptr, nullptr, &brief);
  SHOW(reading + brief.tv_usec);
  MAKE(write, ends[1], "x", 1);
  reading = both;
  TRY(pselect6, 5, &reading, &writing, nullptr, nullptr, nullptr);
  SHOW(reading * 100 + writing);
  TRY(select, 31, &unknown, nullptr, nullptr, nullptr);
  TRY(select, -1, nullptr, nullptr, nullptr, nullptr);

  epoll_event event{EPOLLIN | EPOLLET, {.u64 = 0x123456789}};
  const long epoll = TRY(epoll_create1, EPOLL_CLOEXEC);
  TRY(epoll_create, 0);
  TRY(epoll_ctl, epoll, EPOLL_CTL_ADD, ends[0], &event);
  TRY(epoll_ctl, epoll, EPOLL_CTL_ADD, ends[0], &event);
  TRY(epoll_ctl, epoll, EPOLL_CTL_ADD, 1, &event);
  event = {};
  TRY(epoll_wait, epoll, &event, 1, -1);
  SHOW(event.events + event.data.u64);
  TRY(epoll_pwait, epoll, &event, 1, 1, nullptr, 8);
  TRY(epoll_wait, epoll, &event, 0, 0);
  TRY(epoll_wait, ends[0], &event, 1, 0);
  TRY(epoll_ctl, epoll, EPOLL_CTL_DEL, ends[0], nullptr);
  TRY(epoll_ctl, epoll, EPOLL_CTL_MOD, ends[0], &event);

  MAKE(close, ends[1]);
  long urgent = 1L << ends[0];
  brief.tv_usec = 100;
  TRY(select, 5, nullptr, nullptr, &urgent, &brief);
}

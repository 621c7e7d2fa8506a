#include <sys/un.h>

#include "syscall/puppet.h"
#include "syscall/rules.h"

namespace mayfly::test {
namespace {

template <class Address>
long connect_to(const Puppet& guest, int family, const Address& address) {
  return guest(SYS_connect, guest(SYS_socket, family, SOCK_STREAM), address, sizeof address);
}

sockaddr_in6 in_mapped_form(const sockaddr_in& address) {
  sockaddr_in6 mapped{.sin6_family = AF_INET6, .sin6_port = address.sin_port};
  mapped.sin6_addr.s6_addr16[5] = 0xffff;
  mapped.sin6_addr.s6_addr32[3] = address.sin_addr.s_addr;
  return mapped;
}

TEST_CASE("a connect rule reaches its own host and port, and no other") {
  const Server allowed;
  const Server other;
  const Puppet guest(probing({"connect:" + allowed.text()}));
  CHECK(connect_to(guest, AF_INET, allowed.address) == 0);
  CHECK(connect_to(guest, AF_INET, other.address) == denied);
  CHECK(connect_to(guest, AF_INET, in_mapped_form(other.address)) == denied);
  CHECK(connect_to(guest, AF_INET, in_mapped_form(allowed.address)) == -EAFNOSUPPORT);  // from Linux, past the rule
  sockaddr_in neighbour = allowed.address;
  neighbour.sin_addr.s_addr = htonl(INADDR_LOOPBACK + 1);
  CHECK(connect_to(guest, AF_INET, neighbour) == denied);

  const Puppet strict(Policy{.allow = {"connect:" + allowed.text()}});
  const long socket = strict(SYS_socket, AF_INET, SOCK_STREAM);
  error_of(strict.attempt(SYS_connect, socket, other.address, sizeof other.address), Status::denied,
           "\"connect:" + other.text() + "\" would allow");
}

TEST_CASE("a rule names a host by either kind of address") {
  using core::sys::Rule;
  const Rule local = Rule::parse("connect:127.0.0.1:80");
  for (const char* text : {"connect:[::ffff:127.0.0.1]:80", "connect:*:80", "connect:127.0.0.1:*", "all"}) {
    CHECK(Rule::parse(text).covers(local));
  }
  CHECK_FALSE(Rule::parse("connect:[::1]:80").covers(local));
  CHECK(Rule::parse("2x:listen:[0::1]:*").text() == "2x:listen:[::1]:*");
}

TEST_CASE("each datagram's address needs the rule") {
  const Server allowed(SOCK_DGRAM);
  Server other(SOCK_DGRAM);
  const Puppet guest(probing({"connect:" + allowed.text()}));
  const long socket = guest(SYS_socket, AF_INET, SOCK_DGRAM);
  constexpr long size = sizeof(sockaddr_in);
  CHECK(guest(SYS_connect, socket, allowed.address, size) == 0);
  CHECK(guest(SYS_sendto, socket, "x", 1, 0, allowed.address, size) == 1);
  CHECK(guest(SYS_sendto, socket, "x", 1, 0, other.address, size) == denied);
  CHECK(guest(SYS_sendmsg, socket, std::array<long, 7>{guest.word(other.address), size}) == denied);
  other.address.sin_family = AF_UNSPEC;  // which Linux would take for AF_INET
  CHECK(guest(SYS_sendto, socket, "x", 1, 0, other.address, size) == -EAFNOSUPPORT);
  CHECK(recv(other.socket.get(), nullptr, 0, MSG_DONTWAIT) == -1);
}

TEST_CASE("connect and listen rules do not stand in for each other") {
  const Server server;
  const sockaddr_in any_port{.sin_family = AF_INET, .sin_addr = server.address.sin_addr};
  const Puppet client(probing({"connect:*:*"}));
  CHECK(client(SYS_bind, client(SYS_socket, AF_INET, SOCK_STREAM), any_port, sizeof any_port) == denied);
  const Puppet listener(probing({"listen:127.0.0.1:*"}));
  CHECK(connect_to(listener, AF_INET, server.address) == denied);
  CHECK(listener(SYS_listen, listener(SYS_socket, AF_INET, SOCK_STREAM), 1) ==
        denied);  // unbound, so on all interfaces
}

TEST_CASE("no rule reaches a Unix socket, a raw socket or netlink") {
  const Scratch scratch;
  sockaddr_un address{.sun_family = AF_UNIX};
  const bool is_abstract = GENERATE(false, true);
  (scratch / "socket").copy(address.sun_path + is_abstract, sizeof address.sun_path - 2);
  const Descriptor service(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  REQUIRE(bind(service.get(), reinterpret_cast<sockaddr*>(&address), sizeof address) == 0);

  const Puppet guest(probing({"all"}));
  for (const int family : {AF_UNIX, AF_NETLINK, AF_PACKET})
    CHECK(guest(SYS_socket, family, SOCK_DGRAM) == -EAFNOSUPPORT);
  CHECK(guest(SYS_socket, AF_INET, SOCK_RAW, IPPROTO_UDP) == -EAFNOSUPPORT);
  REQUIRE(guest(SYS_socketpair, AF_UNIX, SOCK_DGRAM, 0, guest.buffer()) == 0);
  CHECK(guest(SYS_connect, 3, address, sizeof address) == -EAFNOSUPPORT);
  CHECK(guest(SYS_sendto, 3, "x", 1, 0, address, sizeof address) == -EAFNOSUPPORT);
  CHECK(recv(service.get(), nullptr, 0, MSG_DONTWAIT) == -1);
}

TEST_CASE("descriptors pass through SCM_RIGHTS in neither direction") {
  struct Rights {
    std::size_t size = CMSG_LEN(sizeof(int));
    int level = SOL_SOCKET;
    int type = SCM_RIGHTS;
    long descriptor = STDERR_FILENO;
  } rights;
  std::array<int, 2> ends{};
  REQUIRE(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0, ends.data()) == 0);
  const Descriptor ours(ends[0]);
  const Descriptor theirs(ends[1]);
  const msghdr offer{.msg_control = &rights, .msg_controllen = sizeof rights};
  REQUIRE(sendmsg(ours.get(), &offer, 0) == 0);

  const Redirection input(STDIN_FILENO, theirs);
  const Puppet guest(probing({"all"}));
  const long message = guest.word(std::array<long, 7>{0, 0, 0, 0, guest.word(rights), sizeof rights});
  const long before = open_descriptors();
  CHECK(guest(SYS_sendmsg, 0, message) == -EOPNOTSUPP);
  CHECK(guest(SYS_recvmsg, 0, message) == 0);
  CHECK(guest.load<msghdr>(message).msg_flags == MSG_CTRUNC);
  CHECK(guest.load<msghdr>(message).msg_controllen == 0);
  CHECK(open_descriptors() <= before);
}

}  // namespace
}  // namespace mayfly::test

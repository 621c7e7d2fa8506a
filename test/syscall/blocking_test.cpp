#include <linux/futex.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <functional>
#include <map>
#include <thread>

#include "syscall/puppet.h"

namespace mayfly::test {
namespace {

using namespace std::chrono_literals;

constexpr long plenty = 4 << 20;  // more than a pipe or a socket pair holds

/// A syscall's number and arguments.
using Blocker = std::array<long, 5>;

/// Sets a guest up for each way that there is to block.
struct Blockers {
  Scratch scratch;
  HostPipe input;
  HostPipe errors;
  Server crowded{SOCK_STREAM, 0};
  Puppet guest{probing({"all"})};

  long socket_pair() const {
    const long ends = guest.buffer();
    guest(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, ends);
    return guest.load<int>(ends);
  }

  long listener() const {
    const long socket = guest(SYS_socket, AF_INET, SOCK_STREAM);
    guest(SYS_bind, socket, sockaddr_in{.sin_family = AF_INET, .sin_addr = crowded.address.sin_addr}, 16);
    guest(SYS_listen, socket, 1);
    return socket;
  }

  long fifo() const {
    guest(SYS_mknod, scratch / "fifo", S_IFIFO | 0600);
    return guest.word(scratch / "fifo");
  }

  /// A second descriptor of a file that the first has locked.
  long locked_file() const {
    const long first = guest(SYS_creat, scratch / "lock", 0600);
    guest(SYS_flock, first, LOCK_EX);
    guest(SYS_fcntl, first, F_SETLK, (struct flock){.l_type = F_WRLCK});
    return guest(SYS_creat, scratch / "lock", 0600);
  }

  Blocker late_connect() const {
    guest(SYS_connect, guest(SYS_socket, AF_INET, SOCK_STREAM), crowded.address, 16);
    pollfd queued{crowded.socket.get(), POLLIN};
    poll(&queued, 1, -1);
    return {SYS_connect, guest(SYS_socket, AF_INET, SOCK_STREAM), guest.word(crowded.address), 16};
  }

  std::map<std::string, std::function<Blocker()>> all{
      {"read of standard input", [this] { return Blocker{SYS_read, 0, guest.buffer(), 1}; }},
      {"write to standard error", [this] { return Blocker{SYS_write, 2, guest.buffer(plenty), plenty}; }},
      {"read of a pipe", [this] { return Blocker{SYS_read, guest.pipe()[0], guest.buffer(), 1}; }},
      {"write to a pipe", [this] { return Blocker{SYS_write, guest.pipe()[1], guest.buffer(plenty), plenty}; }},
      {"read of a socket", [this] { return Blocker{SYS_read, socket_pair(), guest.buffer(), 1}; }},
      {"write to a socket", [this] { return Blocker{SYS_write, socket_pair(), guest.buffer(plenty), plenty}; }},
      {"read of an eventfd", [this] { return Blocker{SYS_read, guest(SYS_eventfd2, 0, 0), guest.buffer(), 8}; }},
      {"read of a FIFO", [this] { return Blocker{SYS_read, guest(SYS_open, fifo(), O_RDONLY), guest.buffer(), 1}; }},
      {"open of a FIFO", [this] { return Blocker{SYS_open, fifo(), O_WRONLY}; }},
      {"accept", [this] { return Blocker{SYS_accept, listener()}; }},
      {"connect", [this] { return late_connect(); }},
      {"poll", [this] { return Blocker{SYS_poll, guest.word(pollfd{0, POLLIN}), 1, -1}; }},
      {"select", [] { return Blocker{SYS_select}; }},
      {"epoll_wait", [this] { return Blocker{SYS_epoll_wait, guest(SYS_epoll_create1, 0), guest.buffer(), 1, -1}; }},
      {"sleep", [this] { return Blocker{SYS_nanosleep, guest.word(timespec{INT64_MAX})}; }},
      {"pause", [] { return Blocker{SYS_pause}; }},
      {"futex", [this] { return Blocker{SYS_futex, guest.buffer(), FUTEX_WAIT}; }},
      {"flock", [this] { return Blocker{SYS_flock, locked_file(), LOCK_EX}; }},
      {"record lock",
       [this] { return Blocker{SYS_fcntl, locked_file(), F_SETLKW, guest.word((struct flock){.l_type = F_WRLCK})}; }},
  };
};

TEST_CASE_METHOD(Blockers, "a deadline or a cancel ends a guest that is blocked in a syscall") {
  const Status reason = GENERATE(Status::timeout, Status::cancelled);
  const Redirection standard_input(STDIN_FILENO, input.reader);
  const Redirection standard_error(STDERR_FILENO, errors.writer);
  for (const auto& [name, prepare] : all) {
    INFO(name);
    const auto [number, a, b, c, d] = prepare();
    std::stop_source source;
    const std::jthread canceller([&] {
      std::this_thread::sleep_for(10ms);
      source.request_stop();
    });
    guest.options = reason == Status::timeout ? CallOptions{.timeout = 10ms} : CallOptions{.stop = source.get_token()};
    error_of(guest.attempt(number, a, b, c, d), reason);
    guest.options = {};
    CHECK(guest(SYS_getppid) == 1);
  }
}

TEST_CASE("a blocked guest carries on when its peer does") {
  const Scratch scratch;
  const std::string fifo = scratch / "fifo";
  REQUIRE(mkfifo(fifo.c_str(), 0600) == 0);
  const Puppet guest(probing({"write:" + fifo}));

  std::string received;
  std::jthread peer([&] { received = contents_of(fifo); });
  const long writer = guest(SYS_open, fifo, O_WRONLY);
  CHECK(guest(SYS_write, writer, std::string(plenty, 'x'), plenty) == plenty);
  guest(SYS_close, writer);
  peer.join();
  CHECK(std::ranges::count(received, 'x') == plenty);

  peer = std::jthread([&] { scratch.add("fifo", "reply"); });
  CHECK(guest.read_file(fifo) == "reply");
}

}  // namespace
}  // namespace mayfly::test

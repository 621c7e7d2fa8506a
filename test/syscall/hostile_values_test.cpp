#include <sys/ioctl.h>
#include <sys/mman.h>

#include <random>

#include "syscall/puppet.h"
#include "syscall/table.h"

namespace mayfly::test {
namespace {

using Piece = std::array<long, 2>;  // an iovec

TEST_CASE("a length that wraps, or that no memory backs, gives an error") {
  const Puppet guest;
  const long zeros = guest(SYS_open, "/dev/zero", O_RDWR);
  const long buffer = guest.buffer();
  for (const auto [address, size] :
       {Piece{buffer, -1}, {-8, 16}, {buffer, -buffer}, {8, 1L << 40}, {1L << 62, 1L << 62}}) {
    CHECK(guest(SYS_read, zeros, address, size) == -EFAULT);
    CHECK(guest(SYS_write, zeros, address, size) == -EFAULT);
    CHECK(guest(SYS_write, 1, address, size) == -EFAULT);
    CHECK(guest(SYS_getrandom, address, size) == -EFAULT);
    CHECK(guest(SYS_mprotect, address & -4096, size, PROT_NONE) < 0);
    CHECK(guest(SYS_mmap, address & -4096, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED) < 0);
  }
}

TEST_CASE("a count makes the host allocate nothing to match") {
  const Puppet guest(probing({"all"}));
  const long buffer = guest.buffer(1 << 17);
  CHECK(guest(SYS_poll, buffer, INT32_MAX, 0) == -EINVAL);
  CHECK(guest(SYS_writev, 1, buffer, 1L << 40) == -EINVAL);
  CHECK(guest(SYS_select, INT32_MAX, buffer, 0, 0, timeval{}) == 0);
  CHECK(guest(SYS_epoll_wait, guest(SYS_epoll_create1, 0), buffer, INT32_MAX, 0) == 0);
  CHECK(guest(SYS_getdents64, guest(SYS_open, "/", O_RDONLY), buffer, UINT32_MAX) > 0);
  CHECK(guest(SYS_connect, guest(SYS_socket, AF_INET, SOCK_STREAM), buffer, INT32_MAX) == -EINVAL);
  CHECK(guest(SYS_open, std::string(1 << 20, 'a'), O_RDONLY) == -ENAMETOOLONG);
  CHECK(guest(SYS_close_range, 3, UINT32_MAX, 0) == 0);
}

TEST_CASE("nested pointers are checked, and read once") {
  const Puppet guest(probing({"syscall:socketpair"}));
  REQUIRE(guest(SYS_socketpair, AF_UNIX, SOCK_STREAM, 0, guest.buffer()) == 0);
  const long good = guest.buffer();
  const auto host = reinterpret_cast<long>(&guest);
  for (const long bad : {8L, host}) {
    const long vector = guest.word(std::array{Piece{good, 1}, Piece{bad, 1}});
    CHECK(guest(SYS_writev, 3, vector, 2) == -EFAULT);
    CHECK(guest(SYS_readv, 3, vector, 2) == -EFAULT);
    CHECK(guest(SYS_sendmsg, 3, std::array<long, 7>{0, 0, vector, 2}) == -EFAULT);
    CHECK(guest(SYS_sendmsg, 3, std::array<long, 7>{bad, 16}) == -EFAULT);
    CHECK(guest(SYS_recvmsg, 3, std::array<long, 7>{0, 0, bad, 1}) == -EFAULT);
  }
  CHECK(guest(SYS_writev, 3, Piece{good, -1}, 1) == -EINVAL);

  // The first piece lands on the second's own address and length.
  const long vector = guest.buffer();
  guest(SYS_write, 4, std::array{Piece{vector + 16, 16}, Piece{good, 4}, Piece{host, 1 << 20}}, 48);
  guest(SYS_write, 4, "tail, and more", 14);
  REQUIRE(guest(SYS_read, 3, vector, 32) == 32);
  CHECK(guest(SYS_readv, 3, vector, 2) == 20);
  CHECK(guest.peek(good, 5) == std::string("tail\0", 5));
}

TEST_CASE("a result larger than its buffer is cut to fit") {
  const Puppet guest(probing({"all"}));
  const long socket = guest(SYS_socket, AF_INET, SOCK_DGRAM);
  const long canvas = guest.word("........");
  const long size = guest.word(std::array{2});
  CHECK(guest(SYS_getsockname, socket, canvas, size) == 0);
  CHECK(guest.load<int>(size) == sizeof(sockaddr_in));
  CHECK(guest(SYS_getsockname, socket, canvas, std::array{-1}) == -EINVAL);
  REQUIRE(guest(SYS_socketpair, AF_UNIX, SOCK_DGRAM, 0, guest.buffer()) == 0);
  guest(SYS_write, 4, "abcdefgh", 8);
  const long vector = guest.word(std::array{Piece{canvas, 1}, Piece{canvas + 1, 1}});
  CHECK(guest(SYS_recvmsg, 5, std::array<long, 7>{0, 0, vector, 2}, MSG_TRUNC) == 8);
  CHECK(guest.peek(canvas, 8) == "ab......");
}

TEST_CASE("unknown commands and options do not reach Linux") {
  const Puppet guest(probing({"all"}));
  const long socket = guest(SYS_socket, AF_INET, SOCK_STREAM);
  const long value = guest.buffer();
  // Linux would accept each of these.
  CHECK(guest(SYS_ioctl, socket, FIOASYNC, value) == -ENOTTY);
  CHECK(guest(SYS_ioctl, socket, SIOCGIFCONF, value) == -ENOTTY);
  CHECK(guest(SYS_fcntl, socket, F_SETOWN, getpid()) == -EINVAL);
  CHECK(guest(SYS_fcntl, guest.pipe()[0], F_SETPIPE_SZ, 1 << 20) == -EINVAL);
  CHECK(guest(SYS_setsockopt, socket, SOL_SOCKET, SO_LINGER, value, 8) == -ENOPROTOOPT);
  CHECK(guest(SYS_setsockopt, socket, IPPROTO_IP, IP_OPTIONS, value, 0) == -ENOPROTOOPT);
  CHECK(guest(SYS_getsockopt, socket, SOL_SOCKET, SO_PEERCRED, value, std::array{12}) == -ENOPROTOOPT);
}

TEST_CASE("the host's descriptors have no number in the guest") {
  const HostPipe pipe;
  const Puppet guest(probing({"all"}));
  for (const long number : {long{pipe.writer.get()}, -1L, long{INT32_MIN}, (1L << 32) + pipe.writer.get()}) {
    CHECK(guest(SYS_write, number, "x", 1) == -EBADF);
    CHECK(guest(SYS_dup, number) == -EBADF);
    CHECK(guest(SYS_openat, number, "x", O_RDONLY) == -EBADF);
    CHECK(guest(SYS_open, "/dev/fd/" + std::to_string(number), O_RDONLY) < 0);
  }
  // A library's own descriptor can take the number of a standard stream that was closed.
  const Redirection input(STDIN_FILENO, pipe.reader);
  fcntl(STDIN_FILENO, F_SETFD, FD_CLOEXEC);
  CHECK(guest(SYS_fstat, 0, guest.buffer()) == -EBADF);
}

TEST_CASE("a mapped file that is truncated harms nobody, and no write to it is silently lost") {
  const Scratch scratch;
  const std::string path = scratch.add("file", std::string(10'000, 'x'));
  const Puppet guest(probing({"write:" + path}));
  const long file = guest(SYS_open, path, O_RDWR);
  const long mapped = guest(SYS_mmap, 0, 20'000, PROT_READ, MAP_SHARED, file, 0);
  std::filesystem::resize_file(path, 0);
  CHECK(guest.peek(mapped + 9'999, 2) == std::string("x\0", 2));
  CHECK(guest(SYS_write, 1, mapped, 20'000) == 20'000);
  CHECK(guest(SYS_mmap, 0, 4096, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) == -ENODEV);
  CHECK(guest(SYS_mprotect, mapped, 4096, PROT_READ | PROT_WRITE) == -ENODEV);
  CHECK(guest(SYS_mmap, 0, 4096, PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS) == denied);
}

TEST_CASE("a syscall that fails halfway leaves nothing open") {
  const Scratch scratch;
  Policy policy = probing({"all"});
  policy.max_descriptors = 4;
  const Puppet guest(policy);
  const long ends = guest.buffer();  // before the count, since a backend may open descriptors at the first call
  const long before = open_descriptors();
  for (int round = 0; round < 20; ++round) {
    CHECK(guest(SYS_pipe2, ends, 0) == -EMFILE);
    CHECK(guest(SYS_stat, scratch.path(), 8) == -EFAULT);
    CHECK(guest(SYS_rename, scratch / "a", "/proc/b") == denied);
  }
  CHECK(guest(SYS_dup, 1) == 3);
  CHECK(guest(SYS_creat, scratch / "file", 0600) == -EMFILE);
  CHECK(std::filesystem::is_empty(scratch.path()));
  CHECK(open_descriptors() <= before);
}

TEST_CASE("any syscall with any arguments leaves the host whole") {
  const Scratch scratch;
  Policy policy = probing({"write:" + scratch.path(), "syscall:socketpair", "syscall:pipe2", "syscall:epoll_create1"});
  policy.max_written_bytes = 1 << 20;
  Puppet guest(policy);
  guest(SYS_chdir, scratch.path());
  guest(SYS_open, scratch.add("file", "text"), O_RDONLY);
  guest(SYS_open, ".", O_RDONLY);
  const std::array<long, 16> values{0,
                                    1,
                                    2,
                                    3,
                                    4,
                                    64,
                                    4096,
                                    AT_FDCWD,
                                    -1,
                                    INT32_MAX,
                                    INT64_MAX,
                                    INT64_MIN,
                                    guest.word("file"),
                                    guest.buffer(4096),
                                    guest.word(std::string(4096, '\xff')),
                                    guest.word(std::array<long, 8>{INT64_MAX, 1, 1, 1})};
  const Snapshot snapshot = value_of(guest.instance.snapshot());
  guest.options.timeout = std::chrono::milliseconds(5);
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed): so that a failure can be repeated
  const auto any = [&] { return values.at(random() % values.size()); };
  for (const core::sys::Section* section : core::sys::table()) {
    for (const core::sys::Row& row : section->rows) {
      for (int round = 0; round < 20; ++round) {
        const auto result =
            snapshot.call<long>(guest.options, "make", row.number, any(), any(), any(), any(), any(), any());
        if (result) continue;
        INFO(core::sys::syscall_name(row.number) << ": " << result.error().message);
        CHECK(std::ranges::count(std::array{Status::timeout, Status::exited, Status::fault}, result.error().status) ==
              1);
      }
    }
  }
  CHECK(value_of(snapshot.call<long>("make", SYS_getppid, 0, 0, 0, 0, 0, 0)) == 1);
}

}  // namespace
}  // namespace mayfly::test

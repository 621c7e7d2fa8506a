// The work that the benchmark of syscalls times, compiled both for the guest and for the host.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <ctime>

namespace syscall_steps {

/// What the steps work on.
struct Fixture {
  explicit Fixture(const char* file_path) : path(file_path), file(open(file_path, O_RDWR | O_CLOEXEC)) {
    if (file < 0 || socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets.data()) != 0) abort();
  }

  const char* path;
  int file;
  std::array<int, 2> sockets{};
  std::array<char, 1 << 20> bytes{};
};

struct Step {
  const char* name;
  int syscalls;
  bool (*run)(Fixture&);
};

template <long size>
bool read_file(Fixture& fixture) {
  return pread(fixture.file, fixture.bytes.data(), size, 0) == size;
}

template <long size>
bool write_file(Fixture& fixture) {
  return pwrite(fixture.file, fixture.bytes.data(), size, 0) == size;
}

inline bool send_and_receive(Fixture& fixture) {
  return write(fixture.sockets[0], fixture.bytes.data(), 64) == 64 &&
         read(fixture.sockets[1], fixture.bytes.data(), 64) == 64;
}

inline bool poll_socket(Fixture& fixture) {
  pollfd watched{.fd = fixture.sockets[0], .events = POLLOUT};
  return poll(&watched, 1, -1) == 1;
}

inline bool stat_path(Fixture& fixture) {
  struct stat status{};
  return stat(fixture.path, &status) == 0;
}

inline constexpr std::array steps{
    Step{"getppid", 1, [](Fixture&) { return syscall(SYS_getppid) >= 0; }},
    Step{"read_64_bytes", 1, read_file<64>},
    Step{"read_64_kib", 1, read_file<64 << 10>},
    Step{"read_1_mib", 1, read_file<1 << 20>},
    Step{"write_64_bytes", 1, write_file<64>},
    Step{"write_64_kib", 1, write_file<64 << 10>},
    Step{"send_and_receive", 2, send_and_receive},
    Step{"poll", 1, poll_socket},
    Step{"stat", 1, stat_path},
    Step{"open_and_close", 2, [](Fixture& fixture) { return close(open(fixture.path, O_RDONLY)) == 0; }},
    Step{"open_of_a_missing_file", 1, [](Fixture&) { return open("missing", O_RDONLY) < 0; }},
};

inline void read_clock(long times) {
  timespec now{};
  while (times-- > 0) clock_gettime(CLOCK_MONOTONIC, &now);
}

/// Grows the heap by small blocks, then frees them.
inline void grow_heap(long bytes) {
  constexpr long block_size = 1000;
  void* volatile newest = nullptr;
  for (; bytes > 0; bytes -= block_size) {
    auto** block = static_cast<void**>(malloc(block_size));
    *block = newest;
    newest = static_cast<void*>(block);
  }
  while (void* block = newest) {
    newest = *static_cast<void**>(block);
    free(block);
  }
}

}  // namespace syscall_steps

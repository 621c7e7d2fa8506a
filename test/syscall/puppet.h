#pragma once

#include <fcntl.h>
#include <netinet/in.h>
#include <sys/syscall.h>

#include <array>
#include <filesystem>
#include <string>

#include "base/descriptor.h"
#include "support/guests.h"

namespace mayfly::test {

using core::Descriptor;

/// What the tests' policies make of a denial. No syscall here fails with it otherwise.
inline constexpr long denied = -ENOTRECOVERABLE;

/// A policy under which a denial is that error number.
Policy probing(std::vector<std::string> rules = {});

/// A guest that keeps state, and makes the syscalls that a test asks for. Each is a call of its own.
class Puppet {
 public:
  explicit Puppet(Policy policy = probing());

  /// An argument that is text or a struct is copied into the guest, which passes its address.
  template <class... Arguments>
  Result<long> attempt(long number, const Arguments&... arguments) const {
    return make(number, {word(arguments)...});
  }

  template <class... Arguments>
  long operator()(long number, const Arguments&... arguments) const {
    return value_of(attempt(number, arguments...));
  }

  template <class T>
  long word(const T& value) const {
    if constexpr (std::is_convertible_v<T, long>) {
      return static_cast<long>(value);
    } else if constexpr (std::is_convertible_v<T, std::filesystem::path>) {
      return keep(std::as_bytes(std::span(std::filesystem::path(value).native())));
    } else {
      return keep(std::as_bytes(std::span(&value, 1)));
    }
  }

  template <class T>
  T load(long address) const {
    std::array<char, sizeof(T)> bytes{};
    peek(address, sizeof(T)).copy(bytes.data(), bytes.size());
    return std::bit_cast<T>(bytes);
  }

  /// The address of zeroed memory in the guest.
  long buffer(std::size_t size = 256) const { return word(std::string(size, '\0')); }
  std::string peek(long address, long size) const;
  /// What the file holds, if the guest can open it.
  std::optional<std::string> read_file(const std::filesystem::path& path) const;
  /// The two descriptors of a new pipe.
  std::array<int, 2> pipe() const;

  Instance instance;
  CallOptions options;

 private:
  Result<long> make(long number, std::array<long, 6> arguments) const;
  long keep(std::span<const std::byte> bytes) const;
};

/// A directory that lasts for one test.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  ~Scratch();

  std::string operator/(std::string_view name) const { return path_ / name; }
  std::string path() const { return path_; }
  /// Makes a file and the directories above it, and gives its path.
  std::string add(std::string_view name, std::string_view contents) const;

 private:
  std::filesystem::path path_;
};

std::string contents_of(const std::filesystem::path& file);

/// The ends of a blocking pipe in the host.
struct HostPipe {
  HostPipe();
  Descriptor reader;
  Descriptor writer;
};

/// Puts a descriptor in the place of one of the test's standard streams, for as long as it lives.
class Redirection {
 public:
  Redirection(int stream, const Descriptor& replacement);
  Redirection(const Redirection&) = delete;
  ~Redirection();

 private:
  int stream_;
  Descriptor original_;
};

/// A socket of the test's own, on a free port of loopback. A TCP one listens.
struct Server {
  explicit Server(int type = SOCK_STREAM, int backlog = 8);
  /// As a rule names it.
  std::string text() const { return "127.0.0.1:" + std::to_string(ntohs(address.sin_port)); }

  Descriptor socket;
  sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
};

/// How many descriptors the test's process has open.
long open_descriptors();

}  // namespace mayfly::test

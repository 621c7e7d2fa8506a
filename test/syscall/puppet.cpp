#include "syscall/puppet.h"

#include <fstream>
#include <sstream>

namespace mayfly::test {

Policy probing(std::vector<std::string> rules) { return {.allow = std::move(rules), .denial_errno = -denied}; }

Puppet::Puppet(Policy policy) : instance(value_of(start("puppet", {.policy = std::move(policy)}).instantiate())) {}

Result<long> Puppet::make(long number, std::array<long, 6> arguments) const {
  const auto [a, b, c, d, e, f] = arguments;
  return instance.call<long>(options, "make", number, a, b, c, d, e, f);
}

long Puppet::keep(std::span<const std::byte> bytes) const { return value_of(instance.call<long>("keep", bytes)); }

std::string Puppet::peek(long address, long size) const {
  const auto bytes = value_of(instance.call<std::vector<char>>("peek", address, size));
  return {bytes.begin(), bytes.end()};
}

std::optional<std::string> Puppet::read_file(const std::filesystem::path& path) const {
  const long file = (*this)(SYS_open, path, O_RDONLY);
  if (file < 0) return std::nullopt;
  const long text = buffer();
  const long size = (*this)(SYS_read, file, text, 256);
  (*this)(SYS_close, file);
  return size < 0 ? std::nullopt : std::optional(peek(text, size));
}

std::array<int, 2> Puppet::pipe() const {
  const long ends = buffer();
  REQUIRE((*this)(SYS_pipe2, ends, 0) == 0);
  return load<std::array<int, 2>>(ends);
}

Scratch::Scratch() {
  std::string name = canonical(std::filesystem::temp_directory_path()) / "mayfly-XXXXXX";
  REQUIRE(mkdtemp(name.data()));
  path_ = name;
}

Scratch::~Scratch() {
  std::error_code ignored;
  remove_all(path_, ignored);
}

std::string Scratch::add(std::string_view name, std::string_view contents) const {
  const std::filesystem::path file = path_ / name;
  create_directories(file.parent_path());
  std::ofstream(file) << contents;
  return file;
}

std::string contents_of(const std::filesystem::path& file) {
  return (std::ostringstream() << std::ifstream(file).rdbuf()).str();
}

HostPipe::HostPipe() {
  std::array<int, 2> ends{};
  REQUIRE(pipe2(ends.data(), O_CLOEXEC) == 0);
  reader = Descriptor(ends[0]);
  writer = Descriptor(ends[1]);
}

Redirection::Redirection(int stream, const Descriptor& replacement)
    : stream_(stream), original_(fcntl(stream, F_DUPFD_CLOEXEC, 3)) {
  dup2(replacement.get(), stream);
}

Redirection::~Redirection() { dup2(original_.get(), stream_); }

Server::Server(int type, int backlog) : socket(::socket(AF_INET, type | SOCK_CLOEXEC, 0)) {
  socklen_t size = sizeof address;
  REQUIRE(bind(socket.get(), reinterpret_cast<sockaddr*>(&address), size) == 0);
  REQUIRE(getsockname(socket.get(), reinterpret_cast<sockaddr*>(&address), &size) == 0);
  if (type != SOCK_DGRAM) REQUIRE(listen(socket.get(), backlog) == 0);
}

long open_descriptors() { return std::distance(std::filesystem::directory_iterator("/proc/self/fd"), {}); }

}  // namespace mayfly::test

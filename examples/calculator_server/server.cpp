// A multi-threaded server that evaluates each line from a client in a fresh guest.
//
//   $ build/examples/calculator_server/calculator_server build/guests/calculator 7000 &
//   $ printf '6 7 *\n1 @visits\n1 0 /\n0 collatz\n' | nc 127.0.0.1 7000
//
// The guest has no rule, so the two host functions are all that it can reach. A request that crashes or never ends
// gets an error for its reply.
#include <arpa/inet.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <iostream>
#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include <mayfly/mayfly.hpp>

namespace {

constexpr int worker_count = 4;

/// State that all guests share. Host functions run on the workers' threads, and their arguments are hostile.
class Counters {
 public:
  long add(const std::string& name, long amount) {
    const std::scoped_lock lock(mutex_);
    if (name.size() > 32 || (values_.size() >= 1000 && !values_.contains(name))) {
      throw std::length_error("there is no room for that counter");  // fails this call alone
    }
    return static_cast<long>(values_[name] += amount);
  }

 private:
  std::mutex mutex_;
  std::map<std::string, unsigned long> values_;
};

mayfly::Result<mayfly::Snapshot> start_calculator(const char* file, Counters& counters) {
  const mayfly::Result<mayfly::Image> image = mayfly::Image::load(file);
  if (!image) return std::unexpected(image.error());
  const auto add_to_counter = [&counters](const mayfly::Caller&, const std::string& name, long amount) {
    return counters.add(name, amount);
  };
  const auto client_port = [](const mayfly::Caller& caller) -> long {
    return ntohs(std::any_cast<sockaddr_in>(caller.context).sin_port);
  };
  return image->start({
      .limits = {.cpu_time = std::chrono::milliseconds(500), .memory_bytes = 16 << 20},
      .host_functions = {{"add_to_counter", add_to_counter}, {"client_port", client_port}},
  });
}

void serve(const mayfly::Snapshot& calculator, int client, const sockaddr_in& peer) {
  const timeval patience{.tv_sec = 30};
  for (const int limit : {SO_RCVTIMEO, SO_SNDTIMEO}) setsockopt(client, SOL_SOCKET, limit, &patience, sizeof patience);
  const std::unique_ptr<FILE, int (*)(FILE*)> requests(fdopen(client, "r"), fclose);
  std::array<char, 4096> line{};
  while (requests && fgets(line.data(), line.size(), requests.get())) {
    const mayfly::Result<long> value = calculator.call<long>({.context = peer}, "evaluate", line.data());
    const std::string reply = (value ? std::to_string(*value) : "error: " + value.error().message) + "\n";
    if (send(client, reply.data(), reply.size(), MSG_NOSIGNAL) < 0) return;
  }
}

void work(const mayfly::Snapshot& calculator, int listener) {
  for (;;) {
    sockaddr_in peer{};
    socklen_t size = sizeof peer;
    const int client = accept4(listener, reinterpret_cast<sockaddr*>(&peer), &size, SOCK_CLOEXEC);
    if (client >= 0) serve(calculator, client, peer);
  }
}

/// Listens on loopback, and prints the port, which Linux chooses if it is 0.
int listen_on(std::uint16_t port) {
  sockaddr_in address{.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  auto* generic = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  const int listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (bind(listener, generic, size) != 0 || listen(listener, SOMAXCONN) != 0 ||
      getsockname(listener, generic, &size) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot listen");
  }
  std::cout << "listening on port " << ntohs(address.sin_port) << '\n' << std::flush;
  return listener;
}

}  // namespace

int main(int count, char** arguments) try {
  if (count != 3) throw std::invalid_argument("usage: calculator_server GUEST PORT");
  Counters counters;
  const mayfly::Result<mayfly::Snapshot> calculator = start_calculator(arguments[1], counters);
  if (!calculator) throw std::runtime_error(calculator.error().message);
  const int listener = listen_on(std::stoi(arguments[2]));
  std::array<std::jthread, worker_count> workers;
  for (std::jthread& worker : workers) worker = std::jthread(work, *calculator, listener);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}

#include <sys/epoll.h>
#include <sys/stat.h>

#include "call/snapshot.h"
#include "syscall/puppet.h"

namespace mayfly::test {
namespace {

using core::Call;

/// Has the puppet make a syscall, within a call that is under way.
long make(Call& call, long number, long a = 0, long b = 0, long c = 0, long d = 0) {
  const std::array<std::array<long, 2>, 8> slots{{{}, {number}, {a}, {b}, {c}, {d}}};
  const core::GuestAddress frame = call.reserve(sizeof slots);
  call.memory().store(frame, slots);
  call.run(call.program().image().exported("make"), frame);
  return call.memory().load<long>(frame);
}

template <class T>
long place(Call& call, const T& value) {
  const core::GuestAddress address = call.reserve(sizeof value);
  call.memory().store(address, value);
  return static_cast<long>(address);
}

Result<> in_a_call(Policy policy, const core::CallBody& body, const CallOptions& options = {}) {
  static const auto image = core::Image::read(guest_path("puppet"));
  return core::guarded([&] { core::Snapshot::start(image, {.policy = std::move(policy)})->call(options, body); });
}

TEST_CASE("a lent descriptor needs no rule, and stays the host's") {
  const HostPipe pipe;
  value_of(in_a_call(Policy(), [&](Call& call) {
    const int lent = call.process().lend(pipe.writer.get());
    CHECK(lent == 3);
    CHECK(make(call, SYS_fcntl, lent, F_SETFL, O_NONBLOCK) == 0);
    CHECK(make(call, SYS_write, lent, place(call, 'x'), 1) == 1);
    CHECK(make(call, SYS_close, lent) == 0);
  }));
  char received = 0;
  CHECK(read(pipe.reader.get(), &received, 1) == 1);
  CHECK(received == 'x');
  CHECK(fcntl(pipe.writer.get(), F_GETFL) == O_WRONLY);
}

TEST_CASE("the end of a call takes back a loan, its duplicates, and the events that it would give") {
  const Server server(SOCK_DGRAM);
  value_of(in_a_call(probing({"syscall:epoll_create1"}), [&](Call& call) {
    const int lent = call.process().lend(server.socket.get());
    const long duplicate = make(call, SYS_dup, lent);
    const long epoll = make(call, SYS_epoll_create1);
    const long event = place(call, epoll_event{EPOLLOUT});
    CHECK(make(call, SYS_epoll_ctl, epoll, EPOLL_CTL_ADD, lent, event) == 0);
    CHECK(make(call, SYS_epoll_wait, epoll, event, 1, 0) == 1);
    call.process().end_call();
    CHECK(make(call, SYS_fcntl, lent, F_GETFD) == -EBADF);
    CHECK(make(call, SYS_fcntl, duplicate, F_GETFD) == -EBADF);
    CHECK(make(call, SYS_epoll_wait, epoll, event, 1, 0) == 0);
  }));
}

TEST_CASE("a lent directory or socket widens no rule") {
  const Scratch scratch;
  const Descriptor directory(open(scratch.path().c_str(), O_RDONLY | O_CLOEXEC));
  const Server server;
  scratch.add("file", "secret");
  value_of(in_a_call(probing(), [&](Call& call) {
    const int lent = call.process().lend(directory.get());
    CHECK(make(call, SYS_openat, lent, place(call, std::to_array("file")), O_RDONLY) == denied);
    CHECK(make(call, SYS_fchmod, lent, 0777) == denied);
    const int listener = call.process().lend(server.socket.get());
    CHECK(make(call, SYS_connect, listener, place(call, server.address), sizeof server.address) == denied);
    CHECK(make(call, SYS_accept, listener) == denied);  // since it could block in the host
  }));
}

TEST_CASE("a deadline ends a read of a lent socket that blocks in the host") {
  const Server server(SOCK_DGRAM);
  const auto wait_for_data = [&](Call& call) {
    make(call, SYS_read, call.process().lend(server.socket.get()), place(call, 'x'), 1);
  };
  error_of(in_a_call(Policy(), wait_for_data, {.timeout = std::chrono::milliseconds(10)}), Status::timeout);
}

TEST_CASE("a descriptor that is not open cannot be lent") {
  error_of(in_a_call(Policy(), [](Call& call) { call.process().lend(-1); }), Status::bad_argument, "cannot lend");
}

}  // namespace
}  // namespace mayfly::test

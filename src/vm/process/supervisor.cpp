#include "vm/process/supervisor.h"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <cstring>
#include <memory>

#include "base/embedded.h"
#include "base/failure.h"
#include "base/fork.h"
#include "base/launch.h"
#include "base/memory_file.h"

namespace mayfly::core::process {
namespace {

/// Gives the socket on which it takes requests.
Descriptor start_supervisor() {
  const Descriptor file = create_memory_file("mayfly-parent", 0);
  write_at(file, embedded::supervisor(), 0);
  seal(file);
  auto [ours, theirs] = socket_pair();
  const Descriptor self(check(static_cast<int>(syscall(SYS_pidfd_open, getpid(), 0)), "open a pidfd"));
  static_assert(MAYFLY_REQUESTS_DESCRIPTOR == 0 && MAYFLY_HOST_PID_DESCRIPTOR == 1);
  launch_orphan({.purpose = "the guests' supervisor",
                 .file = file.get(),
                 .arguments = {"mayfly-parent"},
                 .descriptors = {theirs.get(), self.get()}});
  return std::move(ours);
}

/// This process's supervisor. One that has `died` is replaced.
std::shared_ptr<const Descriptor> supervisor(const std::shared_ptr<const Descriptor>& died) {
  struct Current {
    std::shared_ptr<const Descriptor> requests;
    Birthplace birthplace;
  };
  const std::scoped_lock lock(process_mutex());
  static auto* const current = new Current;  // never destroyed: calls may outlast main
  if (!current->requests || current->requests == died || !current->birthplace.is_here())
    *current = {std::make_shared<const Descriptor>(start_supervisor())};
  return current->requests;
}

bool send_request(const Descriptor& requests, const std::array<int, MAYFLY_REQUEST_DESCRIPTORS>& descriptors) {
  bool is_dumpable = prctl(PR_GET_DUMPABLE) == 1;
  iovec data{&is_dumpable, sizeof is_dumpable};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof descriptors)> control{};
  const msghdr message{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  cmsghdr* rights = CMSG_FIRSTHDR(&message);
  *rights = {CMSG_LEN(sizeof descriptors), SOL_SOCKET, SCM_RIGHTS};
  std::memcpy(CMSG_DATA(rights), descriptors.data(), sizeof descriptors);
  return TEMP_FAILURE_RETRY(sendmsg(requests.get(), &message, MSG_NOSIGNAL)) >= 0;
}

}  // namespace

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  check(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()), "create a socket pair");
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

void request_process(const std::array<int, MAYFLY_REQUEST_DESCRIPTORS>& descriptors) {
  const auto first = supervisor(nullptr);
  if (send_request(*first, descriptors)) return;
  if ((errno != EPIPE && errno != ECONNRESET) || !send_request(*supervisor(first), descriptors))
    fail_system("reach the guests' supervisor");
}

}  // namespace mayfly::core::process

#include "vm/process/child.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>

#include "base/failure.h"
#include "vm/process/supervisor.h"

namespace mayfly::core::process {
namespace {

// From Linux 6.6: host and guest hand one core back and forth, which is several times quicker than waking another.
constexpr unsigned long set_notification_flags = SECCOMP_IOW(4, std::uint64_t);
constexpr unsigned long synchronous_wake_up = 1;

}  // namespace

Child::Child(int memory, int snapshot, std::span<mayfly_order> orders) : orders_(orders) {
  {
    auto [ours, theirs] = socket_pair();
    request_process({theirs.get(), memory, snapshot});
    channel_ = std::move(ours);
  }
  await_birth();
  // Until it is given some, the guest has no memory to run in or to harm.
  ioctl(doorbell_.get(), set_notification_flags, synchronous_wake_up);
  await_agent();
  wait(-1);
  order({.address = MAYFLY_SUPERVISOR,
         .size = MAYFLY_SUPERVISOR_END - MAYFLY_SUPERVISOR,
         .protection = PROT_NONE,
         .flags = MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS});
}

// The process must be dead before its doorbell closes, which would let the guest run on in the shell's memory.
Child::~Child() {
  if (!birthplace_.is_here()) return;
  shutdown(channel_.get(), SHUT_RDWR);  // makes the agent end it, even if the host has since lost the right to
  syscall(SYS_pidfd_send_signal, pid_.get(), SIGKILL, nullptr, 0);
  pollfd exited{pid_.get(), POLLIN};
  TEMP_FAILURE_RETRY(poll(&exited, 1, -1));
}

void Child::await_birth() {
  mayfly_birth birth{};
  std::array<int, 2> received{-1, -1};
  iovec data{&birth, sizeof birth};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof received)> control{};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
  if (TEMP_FAILURE_RETRY(recvmsg(channel_.get(), &message, MSG_CMSG_CLOEXEC)) <= 0) throw Gone();
  if (const cmsghdr* rights = CMSG_FIRSTHDR(&message))
    std::memcpy(received.data(), CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
  doorbell_ = Descriptor(received[0]);
  pid_ = Descriptor(received[1]);
  if (birth.error_number != 0)
    fail_system(formatted("{} for a guest's process", birth.failed_step), birth.error_number);
  if (!pid_) fail_system("take a guest process's descriptors", EMFILE);
  if (clock_getcpuclockid(birth.pid, &cpu_clock_) != 0) throw Gone();
}

void Child::await_agent() {
  if (char done = 0; TEMP_FAILURE_RETRY(read(channel_.get(), &done, 1)) != 1) throw Gone();
}

void Child::order(const mayfly_order& mapping) {
  orders_[orders_given_++] = mapping;
  if (orders_given_ + 1 == orders_.size()) flush_orders();
}

void Child::flush_orders() {
  orders_[std::exchange(orders_given_, 0)] = {};
  if (TEMP_FAILURE_RETRY(send(channel_.get(), "", 1, MSG_NOSIGNAL)) != 1) throw Gone();
  await_agent();
  std::ranges::fill(orders_, mayfly_order{});  // the guest can read them, and they tell of earlier calls
}

void Child::resume() {
  if (orders_given_ > 0) flush_orders();
  for (;;) {
    seccomp_notif_resp answer{.id = waiting_ring_};
    if (TEMP_FAILURE_RETRY(ioctl(doorbell_.get(), SECCOMP_IOCTL_NOTIF_SEND, &answer)) == 0) return;
    if (errno != ENOENT) fail_system("resume a guest's process");
    wait(-1);  // a debugger or the freezer interrupted the ring, and the guest rings again
  }
}

std::optional<seccomp_data> Child::wait(int wake) {
  for (;;) {
    std::array<pollfd, 3> watched{{{doorbell_.get(), POLLIN}, {channel_.get(), 0}, {wake, POLLIN}}};
    check(TEMP_FAILURE_RETRY(poll(watched.data(), watched.size(), -1)), "wait for a guest's process");
    if (watched[0].revents & POLLIN) {
      seccomp_notif ring{};
      if (ioctl(doorbell_.get(), SECCOMP_IOCTL_NOTIF_RECV, &ring) == 0) {
        waiting_ring_ = ring.id;
        return ring.data;
      }
      if (errno != ENOENT && errno != EINTR) fail_system("hear from a guest's process");
    } else if ((watched[0].revents & POLLHUP) || watched[1].revents != 0) {
      throw Gone();
    } else if (watched[2].revents != 0) {
      return std::nullopt;
    }
  }
}

void Child::interrupt() {
  if (syscall(SYS_pidfd_send_signal, pid_.get(), MAYFLY_STOP_SIGNAL, nullptr, 0) != 0) throw Gone();
}

}  // namespace mayfly::core::process

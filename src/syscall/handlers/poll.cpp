// A guest's signal handlers never run, so the masks that these syscalls take are ignored.
#include <sys/epoll.h>
#include <sys/select.h>

#include <algorithm>

#include "syscall/row.h"
#include "syscall/transfer.h"

namespace mayfly::core::sys {
namespace {

using namespace std::chrono_literals;

/// A timeout that runs down over several waits.
class Countdown {
 public:
  explicit Countdown(Timeout timeout) : timeout_(timeout) {}

  Timeout left() const {
    if (!timeout_) return std::nullopt;
    return std::max(*timeout_ - (std::chrono::steady_clock::now() - start_), 0ns);
  }

 private:
  Timeout timeout_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

Timeout from_milliseconds(int count) { return count < 0 ? Timeout() : std::chrono::milliseconds(count); }

timespec to_exact(timespec time) { return time; }
timespec to_exact(timeval time) {
  constexpr long million = 1'000'000;
  return {std::min<time_t>(time.tv_sec, INT64_MAX / 2) + time.tv_usec / million, time.tv_usec % million * 1000};
}

/// Runs `wait` with the timeout at `limit`, and stores there what is left of it.
template <class Time, class Wait>
Reply with_timeout(Request& request, GuestAddress limit, Time (*convert)(std::chrono::nanoseconds), Wait wait) {
  const Countdown countdown(raw(limit) == 0 ? Timeout() : to_duration(to_exact(request.memory.load<Time>(limit))));
  const Reply ready = wait(countdown);
  const Time left = convert(countdown.left().value_or(0ns));
  std::ignore = raw(limit) != 0 && request.write(raw(limit), std::as_bytes(std::span(&left, 1)));  // may be read-only
  return ready;
}

/// As poll(2), on the guest's descriptors.
Reply poll_files(Request& request, std::span<pollfd> asked, Timeout timeout) {
  std::vector<pollfd> watched;
  for (pollfd& entry : asked) {
    OpenFile* file = request.process.files.find(entry.fd);
    entry.revents = entry.fd >= 0 && !file ? POLLNVAL : 0;
    if (file && file->origin() == OpenFile::Origin::withheld) {
      entry.revents = static_cast<short>(entry.events & ((file->flags() & O_ACCMODE) == O_RDONLY ? POLLIN : POLLOUT));
    }
    if (entry.revents != 0) timeout = 0ns;
    watched.push_back({.fd = file ? file->host() : -1, .events = entry.events});
  }
  request.wait(watched, timeout);
  for (std::size_t index = 0; index < asked.size(); ++index) {
    if (watched[index].fd >= 0) asked[index].revents = watched[index].revents;
  }
  return std::ranges::count_if(asked, &pollfd::revents);
}

Reply poll_array(Request& request, GuestAddress array, Flags count, Timeout timeout) {
  require(count <= request.process.files.limit(), EINVAL);
  std::vector<pollfd> asked(count);
  request.memory.read(array, std::as_writable_bytes(std::span(asked)));
  const Reply ready = poll_files(request, asked, timeout);
  request.memory.write(array, std::as_bytes(std::span(asked)));
  return ready;
}

Reply sys_poll(Request& request, GuestAddress array, Flags count, int milliseconds) {
  return poll_array(request, array, count, from_milliseconds(milliseconds));
}

Reply sys_ppoll(Request& request, GuestAddress array, Flags count, GuestAddress limit) {
  return with_timeout(request, limit, to_timespec,
                      [&](const Countdown& countdown) { return poll_array(request, array, count, countdown.left()); });
}

/// One of select's three sets.
class DescriptorSet {
 public:
  DescriptorSet(GuestMemory& memory, GuestAddress address, int count, short event, short also)
      : address_(address),
        event_(event),
        also_(also),
        asked_(raw(address) == 0 ? 0 : (count + 63) / 64),
        ready_(asked_) {
    memory.read(address, std::as_writable_bytes(std::span(asked_)));
  }

  int events_for(int number) const { return !asked_.empty() && (asked_[number / 64] & bit(number)) ? event_ : 0; }

  bool mark(const pollfd& polled) {
    if ((polled.events & event_) == 0 || (polled.revents & (event_ | also_)) == 0) return false;
    ready_[polled.fd / 64] |= bit(polled.fd);
    return true;
  }

  void store(GuestMemory& memory) const { memory.write(address_, std::as_bytes(std::span(ready_))); }

 private:
  static std::uint64_t bit(int number) { return std::uint64_t{1} << (number % 64); }

  GuestAddress address_;
  short event_;
  short also_;  // what else counts as ready
  std::vector<std::uint64_t> asked_;
  std::vector<std::uint64_t> ready_;
};

Reply select_files(Request& request, int count, std::span<DescriptorSet> sets, const Countdown& countdown) {
  std::vector<pollfd> asked;
  for (int number = 0; number < count; ++number) {
    int events = 0;
    for (const DescriptorSet& set : sets) events |= set.events_for(number);
    require(events == 0 || request.process.files.find(number) != nullptr, EBADF);
    if (events != 0) asked.push_back({.fd = number, .events = static_cast<short>(events)});
  }
  Reply ready = 0;
  while (ready == 0 && poll_files(request, asked, countdown.left()) != 0) {
    for (DescriptorSet& set : sets) {
      for (const pollfd& polled : asked) ready += set.mark(polled);
    }
    std::erase_if(asked, [](const pollfd& polled) { return polled.revents != 0; });  // a hang-up that no set wants
  }
  for (const DescriptorSet& set : sets) set.store(request.memory);
  return ready;
}

template <auto convert>
Reply select_sets(Request& request, int count, GuestAddress reading, GuestAddress writing, GuestAddress urgent,
                  GuestAddress limit) {
  require(count >= 0, EINVAL);
  count = static_cast<int>(std::min<Size>(count, round_up(request.process.files.size(), 64)));
  std::array sets{DescriptorSet(request.memory, reading, count, POLLIN, POLLHUP | POLLERR),
                  DescriptorSet(request.memory, writing, count, POLLOUT, POLLERR),
                  DescriptorSet(request.memory, urgent, count, POLLPRI, 0)};
  return with_timeout(request, limit, convert,
                      [&](const Countdown& countdown) { return select_files(request, count, sets, countdown); });
}

Reply sys_epoll_create1(Request& request, Flags flags) {
  require((flags & ~EPOLL_CLOEXEC) == 0, EINVAL);
  Descriptor epoll(must(epoll_create1(EPOLL_CLOEXEC)));
  return request.process.files.add(std::move(epoll), OpenFile::Manner::stream, static_cast<int>(flags) | O_RDWR);
}

Reply sys_epoll_create(Request& request, int size) { return size > 0 ? sys_epoll_create1(request, 0) : -EINVAL; }

Reply sys_epoll_ctl(Request& request, OpenFile& epoll, int operation, OpenFile& file, GuestAddress wanted) {
  epoll_event event{};
  if (operation != EPOLL_CTL_DEL) event = request.memory.load<epoll_event>(wanted);
  event.events &= ~EPOLLWAKEUP;  // would keep the host awake
  require(file.origin() != OpenFile::Origin::withheld, EPERM);
  require(!epoll.is_borrowed(), EINVAL);
  file.watched_by(epoll);
  return reply(epoll_ctl(epoll.host(), operation, file.host(), &event));
}

Reply sys_epoll_wait(Request& request, OpenFile& epoll, GuestAddress into, int capacity, int milliseconds) {
  constexpr int most = 1024;
  require(capacity > 0 && !epoll.is_borrowed(), EINVAL);
  std::vector<epoll_event> events(std::min(capacity, most));
  request.memory.require(Range::of(into, std::span(events).size_bytes()), Access::read_write);
  const Countdown countdown(from_milliseconds(milliseconds));
  pollfd watched{.fd = epoll.host(), .events = POLLIN};
  int ready = 0;
  do {
    ready = must(epoll_wait(epoll.host(), events.data(), static_cast<int>(events.size()), 0));
  } while (ready == 0 && milliseconds != 0 && request.wait({&watched, 1}, countdown.left()) != 0);
  request.memory.write(into, std::as_bytes(std::span(events).first(ready)));
  return ready;
}

constexpr Row rows[] = {
    row<sys_poll>(SYS_poll),
    row<sys_ppoll>(SYS_ppoll),
    row<select_sets<to_timeval>>(SYS_select),
    row<select_sets<to_timespec>>(SYS_pselect6),
    row<sys_epoll_create>(SYS_epoll_create, Right::named),
    row<sys_epoll_create1>(SYS_epoll_create1, Right::named),
    row<sys_epoll_ctl>(
        SYS_epoll_ctl, Right::none,
        "Duplicates of a descriptor count as one. A standard or lent one is dropped when the call ends."),
    row<sys_epoll_wait>(SYS_epoll_wait),
    row<sys_epoll_wait>(SYS_epoll_pwait),
};

}  // namespace

constexpr Section poll_section{"Polling", rows};

}  // namespace mayfly::core::sys

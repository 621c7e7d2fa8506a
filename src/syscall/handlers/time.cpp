#include <sys/random.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>

#include "syscall/row.h"
#include "syscall/transfer.h"

namespace mayfly::core::sys {
namespace {

using std::chrono::nanoseconds;
using Ticks = std::chrono::duration<clock_t, std::centi>;

bool is_cpu_clock(int clock) { return clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID; }

nanoseconds time_on(Request& request, int clock) {
  require(clock >= 0, EINVAL);  // those name the host's processes and descriptors
  return is_cpu_clock(clock) ? request.process.cpu_time() : host_time(clock);
}

Reply sys_clock_gettime(Request& request, int clock, GuestAddress into) {
  request.memory.store(into, to_timespec(time_on(request, clock)));
  return 0;
}

Reply sys_clock_getres(Request& request, int clock, GuestAddress into) {
  require(clock >= 0, EINVAL);
  timespec resolution{};
  must(clock_getres(clock, &resolution));
  request.store_if_asked(into, resolution);
  return 0;
}

Reply sys_gettimeofday(Request& request, GuestAddress time, GuestAddress zone) {
  request.store_if_asked(time, to_timeval(host_time(CLOCK_REALTIME)));
  request.store_if_asked(zone, (struct timezone){});
  return 0;
}

Reply sys_time(Request& request, GuestAddress into) {
  const time_t now = to_timespec(host_time(CLOCK_REALTIME)).tv_sec;
  request.store_if_asked(into, now);
  return now;
}

Reply sys_clock_nanosleep(Request& request, int clock, Flags flags, GuestAddress wanted, GuestAddress) {
  require(!is_cpu_clock(clock), EINVAL);
  const nanoseconds now = time_on(request, clock);
  const nanoseconds time = to_duration(request.memory.load<timespec>(wanted));
  return request.wait({}, flags & TIMER_ABSTIME ? time - now : time);
}

Reply sys_nanosleep(Request& request, GuestAddress wanted, GuestAddress left) {
  return sys_clock_nanosleep(request, CLOCK_MONOTONIC, 0, wanted, left);
}

Reply sys_times(Request& request, GuestAddress into) {
  request.store_if_asked(into, tms{.tms_utime = floor<Ticks>(request.process.cpu_time()).count()});
  return floor<Ticks>(host_time(CLOCK_MONOTONIC)).count();
}

Reply sys_getrusage(Request& request, int who, GuestAddress into) {
  require(who == RUSAGE_SELF || who == RUSAGE_THREAD || who == RUSAGE_CHILDREN, EINVAL);
  rusage usage{};
  if (who != RUSAGE_CHILDREN) usage.ru_utime = to_timeval(request.process.cpu_time());
  request.memory.store(into, usage);
  return 0;
}

Reply sys_getrandom(Request& request, GuestAddress into, Size size, Flags flags) {
  require((flags & ~(GRND_NONBLOCK | GRND_RANDOM | GRND_INSECURE)) == 0, EINVAL);
  const Buffers buffer(request.memory, into, size);
  buffer.require(Access::read_write);
  Size done = 0;
  while (done < buffer.size()) {
    request.interrupt().check();
    const Reply drawn = buffer.fill(done, piece_size, [](std::span<const iovec> pieces) {
      return reply(getrandom(pieces.front().iov_base, pieces.front().iov_len, 0));
    });
    if (drawn < 0 && drawn != -EINTR) return drawn;
    done += std::max<Reply>(drawn, 0);
  }
  return static_cast<Reply>(done);
}

constexpr Row rows[] = {
    row<sys_clock_gettime>(SYS_clock_gettime, Right::none,
                           "A CPU clock counts the time from each call's first syscall, less what it spent waiting."),
    row<sys_clock_getres>(SYS_clock_getres),
    row<sys_gettimeofday>(SYS_gettimeofday),
    row<sys_time>(SYS_time),
    row<sys_nanosleep>(SYS_nanosleep),
    row<sys_clock_nanosleep>(SYS_clock_nanosleep, Right::none, "Not on a CPU clock."),
    row<sys_times>(SYS_times, Right::none, "The CPU clock, as user time."),
    row<sys_getrusage>(SYS_getrusage, Right::none, "The CPU clock, as user time. All else is zero."),
    row<sys_getrandom>(SYS_getrandom),
};

}  // namespace

constexpr Section time_section{"Time and random bytes", rows};

}  // namespace mayfly::core::sys

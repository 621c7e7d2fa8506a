// The guest's vDSO, which tells the time with no exit. A libc finds it through the auxiliary vector.
#include <stdbool.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>

#include "mailbox.h"

enum { billion = 1000000000 };

// NOLINTBEGIN(bugprone-reserved-identifier,misc-use-internal-linkage): Linux names these functions

static bool estimate(clockid_t id, struct timespec* now) {
  const struct mayfly_clock* clock = &((const struct mayfly_mailbox*)MAYFLY_MAILBOX)->clock;
  const bool realtime = id == CLOCK_REALTIME || id == CLOCK_REALTIME_COARSE;
  if (!realtime && id != CLOCK_MONOTONIC && id != CLOCK_MONOTONIC_COARSE) return false;
  __builtin_ia32_lfence();
  const uint64_t ticks = __builtin_ia32_rdtsc() - clock->ticks;
  if (ticks >= clock->valid_ticks) return false;
  const uint64_t nanoseconds = (realtime ? clock->realtime : clock->monotonic) + (ticks * clock->scale >> 32);
  *now = (struct timespec){.tv_sec = (time_t)(nanoseconds / billion), .tv_nsec = (long)(nanoseconds % billion)};
  return true;
}

static int get_time(clockid_t id, struct timespec* now) {
  if (estimate(id, now)) return 0;
  long result = SYS_clock_gettime;
  __asm__ volatile("syscall" : "+a"(result), "=m"(*now) : "D"((long)id), "S"(now) : "rcx", "r11", "memory");
  return (int)result;
}

int __vdso_clock_gettime(clockid_t id, struct timespec* now) { return get_time(id, now); }

int __vdso_gettimeofday(struct timeval* now, struct timezone* zone) {
  struct timespec exact;
  get_time(CLOCK_REALTIME, &exact);
  if (now) *now = (struct timeval){.tv_sec = exact.tv_sec, .tv_usec = exact.tv_nsec / 1000};
  if (zone) *zone = (struct timezone){0};
  return 0;
}

time_t __vdso_time(time_t* now) {
  struct timespec exact;
  get_time(CLOCK_REALTIME, &exact);
  if (now) *now = exact.tv_sec;
  return exact.tv_sec;
}

// NOLINTEND(bugprone-reserved-identifier,misc-use-internal-linkage)

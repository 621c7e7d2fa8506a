#include <fcntl.h>
#include <linux/futex.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/time.h>
#include <sys/times.h>
#include <sys/utsname.h>

#include <csignal>
#include <cstdlib>
#include <cstring>
#include <ctime>
#include <initializer_list>

#include "tour.h"

namespace {

constexpr long page = 4096;
constexpr int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
constexpr int writable = PROT_READ | PROT_WRITE;

char* at(long address) { return reinterpret_cast<char*>(address); }

void tour_mapped_files() {
  const long file = MAKE(open, "mapped", O_CREAT | O_RDWR, 0600);
  TRY(pwrite64, file, "second page", 11, page);
  char* copy = at(MAKE(mmap, 0, page, writable, MAP_PRIVATE, file, page));
  puts(copy);
  copy[0] = 'S';
  puts(at(MAKE(mmap, 0, 2 * page, PROT_READ, MAP_SHARED, file, 0)) + page);
  TRY(madvise, copy, page, MADV_WIPEONFORK);
  TRY(mmap, 0, page, PROT_READ, MAP_PRIVATE, file, 1);
  TRY(mmap, 0, page, PROT_READ, MAP_PRIVATE, closed, 0);
  TRY(mmap, 0, page, writable, MAP_SHARED, MAKE(open, "mapped", O_RDONLY), 0);
  TRY(mmap, 0, page, PROT_READ, MAP_PRIVATE, MAKE(open, "mapped", O_WRONLY), 0);
  TRY(mmap, 0, page, PROT_READ, MAP_PRIVATE, MAKE(open, ".", O_RDONLY), 0);
}

}  // namespace

void tour_memory() {
  const long end = MAKE(brk, 0);
  SHOW(MAKE(brk, end + page) - end);
  SHOW(MAKE(brk, end) - end);

  char* pages = at(MAKE(mmap, 0, 4 * page, writable, anonymous, -1, 0));
  memset(pages, 'x', 4 * page);
  TRY(mmap, 0, 0, writable, anonymous, -1, 0);
  TRY(mmap, 0, -1L, writable, anonymous, -1, 0);
  TRY(mmap, 0, page, writable, MAP_ANONYMOUS, -1, 0);
  TRY(mmap, pages, page, writable, anonymous | MAP_FIXED_NOREPLACE, -1, 0);
  SHOW(at(MAKE(mmap, pages + page, page, writable, anonymous | MAP_FIXED, -1, 0)) - pages);
  SHOW(pages[page]);
  TRY(madvise, pages + 2 * page, page, MADV_DONTNEED);
  SHOW(pages[2 * page]);
  TRY(madvise, pages, page, MADV_WIPEONFORK);
  TRY(madvise, pages, page, MADV_KEEPONFORK);
  TRY(madvise, pages, page, 12345);
  TRY(mprotect, pages, page, PROT_READ);
  TRY(getrandom, pages, 8, 0);
  TRY(mprotect, pages + 1, page, PROT_READ);
  TRY(mprotect, pages, page, writable);
  TRY(msync, pages, page, MS_SYNC);
  TRY(mremap, pages, page, 2 * page, 0);
  TRY(mremap, pages, page, 0, 0);
  char* moved = at(MAKE(mremap, pages, page, 64 * page, MREMAP_MAYMOVE));
  SHOW(moved[page - 1] + moved[page]);
  SHOW(at(MAKE(mremap, moved, 64 * page, page, 0)) - moved);
  TRY(msync, pages, page, MS_SYNC);
  TRY(mprotect, pages, page, PROT_READ);
  TRY(madvise, pages, page, MADV_DONTNEED);
  TRY(mremap, pages, page, 2 * page, MREMAP_MAYMOVE);
  TRY(munmap, pages, 4 * page);
  TRY(munmap, pages + 1, page);
  TRY(munmap, pages, 0);
  tour_mapped_files();

  int lock = 1;
  const timespec moment{0, 1000};
  TRY(futex, &lock, FUTEX_WAKE_PRIVATE, 1);
  TRY(futex, &lock, FUTEX_WAIT_PRIVATE, 0, nullptr);
  TRY(futex, &lock, FUTEX_WAIT_PRIVATE, 1, &moment);
  TRY(futex, &lock, FUTEX_WAIT_BITSET_PRIVATE, 1, &moment, nullptr, FUTEX_BITSET_MATCH_ANY);
}

void tour_time() {
  const auto now_on = [](int clock) {
    timespec now{};
    MAKE(clock_gettime, clock, &now);
    return now.tv_sec * 1'000'000'000 + now.tv_nsec;
  };
  const timespec nap{0, 2'000'000};
  const timespec malformed{0, 1'000'000'000};
  const long before = now_on(CLOCK_MONOTONIC);
  TRY(nanosleep, &nap, nullptr);
  TRY(clock_nanosleep, CLOCK_MONOTONIC, 0, &nap, nullptr);
  SHOW(now_on(CLOCK_MONOTONIC) - before >= 2 * nap.tv_nsec);
  TRY(clock_nanosleep, CLOCK_REALTIME, TIMER_ABSTIME, &nap, nullptr);
  TRY(nanosleep, &malformed, nullptr);
  TRY(nanosleep, nowhere, nullptr);
  SHOW(now_on(CLOCK_PROCESS_CPUTIME_ID) > 0);

  timespec time{};
  timeval day{};
  TRY(clock_gettime, 77, &time);
  TRY(clock_gettime, CLOCK_REALTIME, nowhere);
  TRY(clock_getres, CLOCK_MONOTONIC, &time);
  SHOW(time.tv_nsec);
  TRY(gettimeofday, &day, nullptr);
  SHOW(labs(MAKE(time, nullptr) - day.tv_sec) < 60);
  tms spent{};
  rusage usage{};
  SHOW(MAKE(times, &spent) > 0);
  TRY(getrusage, RUSAGE_SELF, &usage);
  TRY(getrusage, 77, &usage);

  static long random[40'000];
  TRY(getrandom, random, sizeof random, 0);
  SHOW(random[0] != random[1] && random[39'999] != 0);
  TRY(getrandom, random, 8, 0x100);
}

void tour_identity() {
  const long self = MAKE(getpid);
  SHOW(MAKE(gettid) == self && MAKE(getpgrp) == self && MAKE(getpgid, 0) == self && MAKE(getsid, 0) == self);
  SHOW(MAKE(getppid) > 0);
  SHOW(MAKE(setpgid, 0, 1));
  TRY(setsid);
  TRY(wait4, -1, nullptr, 0, nullptr);

  const long user = TRY(getuid);
  const long group = TRY(getgid);
  unsigned ids[3];
  TRY(geteuid);
  TRY(getegid);
  TRY(getresuid, &ids[0], &ids[1], &ids[2]);
  SHOW(ids[2]);
  TRY(getresgid, &ids[0], &ids[1], &ids[2]);
  SHOW(ids[2]);
  SHOW(MAKE(getgroups, 0, nullptr) >= 0);
  TRY(setuid, user);
  TRY(setgid, group);
  TRY(setreuid, -1, user);
  TRY(setregid, group, -1);
  TRY(setresuid, user, -1, user);
  TRY(setresgid, -1, group, -1);

  utsname names{};
  struct sysinfo machine{};
  unsigned long cpus[128];
  TRY(uname, &names);
  printf("%s on %s\n", names.sysname, names.machine);
  TRY(sysinfo, &machine);
  SHOW(machine.totalram > 0);
  SHOW(MAKE(sched_getaffinity, 0, sizeof cpus, cpus) >= 8);
  TRY(sched_getaffinity, 0, 3, cpus);
  TRY(getcpu, &ids[0], nullptr);
  TRY(sched_yield);

  char name[16];
  TRY(prctl, PR_SET_NAME, "a name that is too long");
  TRY(prctl, PR_GET_NAME, name);
  puts(name);

  rlimit limit{};
  TRY(getrlimit, RLIMIT_NOFILE, &limit);
  const rlimit few{3, limit.rlim_max};
  const rlimit backwards{2, 1};
  TRY(setrlimit, RLIMIT_NOFILE, &few);
  TRY(dup, 1);
  TRY(prlimit64, 0, RLIMIT_NOFILE, &limit, nullptr);
  TRY(setrlimit, RLIMIT_NOFILE, &backwards);
  TRY(getrlimit, 77, &limit);
}

void tour_signals() {
  const long ignore[4] = {word(SIG_IGN)};
  long previous[4];
  const long self = MAKE(getpid);
  TRY(rt_sigaction, SIGUSR1, ignore, nullptr, 8);
  TRY(rt_sigaction, SIGUSR1, nullptr, previous, 8);
  SHOW(previous[0]);
  TRY(rt_sigaction, SIGKILL, ignore, nullptr, 8);
  TRY(rt_sigaction, 65, ignore, nullptr, 8);
  TRY(rt_sigaction, SIGUSR1, ignore, nullptr, 4);
  TRY(kill, self, SIGUSR1);
  TRY(kill, self, 0);
  TRY(kill, self, 65);
  TRY(tgkill, self, self, SIGCHLD);

  long mask = 1L << (SIGUSR2 - 1) | 1L << (SIGKILL - 1);
  TRY(rt_sigprocmask, SIG_SETMASK, &mask, nullptr, 8);
  TRY(tkill, self, SIGUSR2);
  TRY(rt_sigpending, &mask, 8);
  SHOW(mask);
  TRY(rt_sigaction, SIGUSR2, ignore, nullptr, 8);
  TRY(rt_sigprocmask, SIG_UNBLOCK, &mask, previous, 8);
  SHOW(previous[0]);
  TRY(rt_sigprocmask, 77, &mask, nullptr, 8);
  stack_t stack{};
  TRY(sigaltstack, nullptr, &stack);
  SHOW(stack.ss_flags);
}

// The argument is an empty directory, where the transcript goes too.
int main(int count, char** arguments) {
  if (count != 2 || chdir(arguments[1]) != 0 || !freopen("transcript", "w", stdout)) return 1;
  signal(SIGPIPE, SIG_IGN);
  for (auto* part : {tour_files, tour_directories, tour_descriptors, tour_polling, tour_sockets, tour_memory, tour_time,
                     tour_identity, tour_signals}) {
    MAKE(close_range, 3, ~0U, 0);
    part();
  }
  fflush(stdout);
  MAKE(exit, 7);
}

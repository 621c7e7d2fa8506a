#include "wasm/confine.h"

#include <sched.h>
#include <seccomp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <initializer_list>
#include <memory>

#include "wasm/refusal.h"

namespace mayfly::translator {

void confine() {
  // A filter cannot see clone3's flags. ENOSYS makes glibc use clone instead.
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ERRNO(ENOSYS)), seccomp_release);
  if (!filter) refuse("out of memory");
  const auto check = [](int result) {
    if (result < 0) refuse(llvm::Twine("the compiler cannot confine itself with seccomp: ") + std::strerror(-result));
  };
  const auto allow = [&](int call, std::initializer_list<scmp_arg_cmp> conditions) {
    check(seccomp_rule_add_array(filter.get(), SCMP_ACT_ALLOW, call, conditions.size(), conditions.begin()));
  };

  for (const int call : {SCMP_SYS(brk), SCMP_SYS(munmap), SCMP_SYS(mremap), SCMP_SYS(madvise), SCMP_SYS(futex),
                         SCMP_SYS(rseq), SCMP_SYS(set_robust_list), SCMP_SYS(rt_sigprocmask), SCMP_SYS(clock_gettime),
                         SCMP_SYS(exit), SCMP_SYS(exit_group)})
    allow(call, {});
  const scmp_arg_cmp not_executable{2, SCMP_CMP_MASKED_EQ, PROT_EXEC, 0};
  allow(SCMP_SYS(mmap), {not_executable, {3, SCMP_CMP_MASKED_EQ, MAP_ANONYMOUS, MAP_ANONYMOUS}});
  allow(SCMP_SYS(mprotect), {not_executable});
  allow(SCMP_SYS(clone), {{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD}});
  allow(SCMP_SYS(read), {{0, SCMP_CMP_EQ, STDIN_FILENO}});
  for (const scmp_datum_t descriptor : {STDOUT_FILENO, STDERR_FILENO, progress_descriptor})
    allow(SCMP_SYS(write), {{0, SCMP_CMP_EQ, descriptor}});
  check(seccomp_load(filter.get()));
}

}  // namespace mayfly::translator

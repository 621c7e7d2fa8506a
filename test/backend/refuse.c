// refuse WHAT COMMAND... runs a command on what seems to be a poorer machine.
#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static int add_rule(scmp_filter_ctx filter, const char* what) {
  // A filter cannot read a path, but nothing else is opened with these flags.
  const struct scmp_arg_cmp like_kvm = SCMP_A2_32(SCMP_CMP_EQ, O_RDWR | O_CLOEXEC);
  if (strcmp(what, "kvm-access") == 0)
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EACCES), SCMP_SYS(openat), 1, like_kvm);
  if (strcmp(what, "kvm-device") == 0)
    return seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOENT), SCMP_SYS(openat), 1, like_kvm);
  if (strcmp(what, "seccomp") == 0) return seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(seccomp), 0);
  return -EINVAL;
}

int main(int argc, char** argv) {
  scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
  if (argc > 2 && add_rule(filter, argv[1]) == 0 && seccomp_load(filter) == 0) execvp(argv[2], argv + 2);
  fputs("usage: refuse kvm-access|kvm-device|seccomp COMMAND...\n", stderr);
  return 99;
}

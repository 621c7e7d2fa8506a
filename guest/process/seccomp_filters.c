// Prints the two threads' seccomp filters as C arrays. They are made at build time, so no program needs libseccomp.
#include <linux/filter.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>

#include "process.h"

static void must(int result) {
  if (result == 0) return;
  (void)fprintf(stderr, "libseccomp failed with error %d\n", -result);
  exit(1);
}

// `otherwise` also meets any syscall by the i386 or x32 ABI.
static scmp_filter_ctx begin(uint32_t otherwise) {
  scmp_filter_ctx filter = seccomp_init(otherwise);
  must(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, otherwise));
  return filter;
}

static void print(const char* name, scmp_filter_ctx filter) {
  FILE* file = tmpfile();
  must(!file || seccomp_export_bpf(filter, fileno(file)) || fseek(file, 0, SEEK_SET));
  printf("static struct sock_filter %s[] = {\n", name);
  for (struct sock_filter step; fread(&step, sizeof step, 1, file) == 1;)
    printf("    {%#x, %u, %u, %#x},\n", step.code, step.jt, step.jf, step.k);
  printf("};\n");
  must(fclose(file));
  seccomp_release(filter);
}

int main(void) {
  const unsigned api_with_notification = 5;
  must(seccomp_api_set(api_with_notification));  // whatever the kernel that builds this offers

  scmp_filter_ctx guest = begin(SCMP_ACT_TRAP);
  must(seccomp_rule_add(guest, SCMP_ACT_NOTIFY, MAYFLY_PROCESS_DOORBELL, 0));
  print("guest_filter", guest);

  scmp_filter_ctx agent = begin(SCMP_ACT_KILL_PROCESS);
  must(seccomp_rule_add(agent, SCMP_ACT_ALLOW, SCMP_SYS(read), 1, SCMP_A0(SCMP_CMP_EQ, MAYFLY_CHANNEL_DESCRIPTOR)));
  must(seccomp_rule_add(agent, SCMP_ACT_ALLOW, SCMP_SYS(write), 1, SCMP_A0(SCMP_CMP_EQ, MAYFLY_CHANNEL_DESCRIPTOR)));
  must(seccomp_rule_add(agent, SCMP_ACT_ALLOW, SCMP_SYS(mmap), 0));
  must(seccomp_rule_add(agent, SCMP_ACT_ALLOW, SCMP_SYS(exit_group), 0));
  print("agent_filter", agent);
  return 0;
}

// A guest is the only process on a small machine of its own, and runs as the host's user.
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include <cstring>

#include "syscall/row.h"

namespace mayfly::core::sys {
namespace {

constexpr int unchanged = -1;

Reply sys_exit(Request&, int status) {
  Error error{Status::exited, formatted("the guest called exit({})", status)};
  error.exit_code = status & 0xff;
  throw Failure(std::move(error));
}

void require_self(Request& request, int process) { require(process == 0 || process == request.process.id(), ESRCH); }

template <class... Ignored>
Reply own_id(Request& request, Ignored...) {
  return request.process.id();
}

Reply group_of(Request& request, int process) {
  require_self(request, process);
  return request.process.id();
}

Reply sys_setpgid(Request& request, int process, int group) {
  require_self(request, process);
  return group == 0 || group == request.process.id() ? 0 : -EPERM;
}

template <auto host_id>
Reply get_id(Request&) {
  return host_id();
}

template <auto host_id>
Reply get_ids(Request& request, GuestAddress real, GuestAddress effective, GuestAddress saved) {
  for (const GuestAddress into : {real, effective, saved}) request.memory.store(into, host_id());
  return 0;
}

template <auto host_id, class... Ids>
Reply set_ids(Request&, Ids... ids) {
  return ((ids == unchanged || ids == static_cast<int>(host_id())) && ...) ? 0 : -EPERM;
}

Reply sys_uname(Request& request, GuestAddress into) {
  request.memory.store(into, utsname{"Linux", "mayfly", "6.1.0", "#1", "x86_64", "(none)"});
  return 0;
}

Reply sys_sysinfo(Request& request, GuestAddress into) {
  struct sysinfo machine;
  std::memset(&machine, 0, sizeof machine);  // its padding too
  machine.totalram = machine.freeram = request.process.charter.limits.memory_bytes;
  machine.mem_unit = machine.procs = 1;
  request.memory.store(into, machine);
  return 0;
}

Reply sys_sched_getaffinity(Request& request, int process, Size size, GuestAddress into) {
  constexpr std::uint64_t first_cpu = 1;
  require(size != 0 && size % sizeof first_cpu == 0, EINVAL);
  require_self(request, process);
  request.memory.store(into, first_cpu);
  return sizeof first_cpu;
}

Reply sys_getcpu(Request& request, GuestAddress cpu, GuestAddress node) {
  for (const GuestAddress into : {cpu, node}) request.store_if_asked(into, 0);
  return 0;
}

rlimit limit_on(const Process& process, int resource) {
  const Limits& limits = process.charter.limits;
  switch (resource) {
    case RLIMIT_NOFILE:
      return {process.files.limit(), process.charter.policy.max_descriptors};
    case RLIMIT_STACK:
      return {limits.stack_bytes, limits.stack_bytes};
    case RLIMIT_DATA:
      return {limits.memory_bytes, limits.memory_bytes};
    case RLIMIT_CORE:
      return {0, 0};
    default:
      require(resource >= 0 && resource < RLIMIT_NLIMITS, EINVAL);
      return {RLIM_INFINITY, RLIM_INFINITY};
  }
}

Reply sys_prlimit64(Request& request, int process, int resource, GuestAddress wanted, GuestAddress previous) {
  require_self(request, process);
  const rlimit before = limit_on(request.process, resource);
  if (raw(wanted) != 0) {
    const auto limit = request.memory.load<rlimit>(wanted);
    require(limit.rlim_cur <= limit.rlim_max, EINVAL);
    require(limit.rlim_max <= before.rlim_max, EPERM);
    require(resource == RLIMIT_NOFILE || limit.rlim_cur == before.rlim_cur, EPERM);
    if (resource == RLIMIT_NOFILE) request.process.files.set_limit(limit.rlim_cur);
  }
  request.store_if_asked(previous, before);
  return 0;
}

Reply sys_getrlimit(Request& request, int resource, GuestAddress into) {
  return sys_prlimit64(request, 0, resource, {}, into);
}

Reply sys_setrlimit(Request& request, int resource, GuestAddress wanted) {
  return sys_prlimit64(request, 0, resource, wanted, {});
}

Reply sys_prctl(Request& request, int option, GuestAddress name) {
  std::array<char, 16>& kept = request.process.name;
  require(option == PR_GET_NAME || option == PR_SET_NAME, EINVAL);
  if (option == PR_GET_NAME) {
    request.memory.store(name, kept);
    return 0;
  }
  std::array<char, 16> wanted{};
  for (std::size_t index = 0; index + 1 < wanted.size(); ++index) {
    wanted[index] = request.memory.load<char>(name + index);
    if (wanted[index] == '\0') break;
  }
  kept = wanted;
  return 0;
}

constexpr std::string_view same_ids = "Succeeds only if it changes nothing.";

constexpr Row rows[] = {
    row<sys_exit>(SYS_exit, Right::none, "Ends the call."),
    row<sys_exit>(SYS_exit_group, Right::none, "Ends the call."),
    row<own_id<>>(SYS_getpid, Right::none, "Differs in each clone of a snapshot."),
    row<own_id<>>(SYS_gettid),
    row<always<1>>(SYS_getppid, Right::none, "Always 1."),
    row<own_id<>>(SYS_getpgrp),
    row<group_of>(SYS_getpgid),
    row<group_of>(SYS_getsid),
    row<sys_setpgid>(SYS_setpgid),
    row<always<-EPERM>>(SYS_setsid, Right::none, "A guest already leads its session."),
    row<always<-ECHILD, int, GuestAddress, Flags, GuestAddress>>(SYS_wait4, Right::none, "A guest has no children."),
    row<get_id<geteuid>>(SYS_getuid, Right::none, "The host's effective user."),
    row<get_id<geteuid>>(SYS_geteuid),
    row<get_id<getegid>>(SYS_getgid, Right::none, "The host's effective group."),
    row<get_id<getegid>>(SYS_getegid),
    row<get_ids<geteuid>>(SYS_getresuid),
    row<get_ids<getegid>>(SYS_getresgid),
    row<always<0, int, GuestAddress>>(SYS_getgroups, Right::none, "None."),
    row<set_ids<geteuid, int>>(SYS_setuid, Right::none, same_ids),
    row<set_ids<getegid, int>>(SYS_setgid, Right::none, same_ids),
    row<set_ids<geteuid, int, int>>(SYS_setreuid, Right::none, same_ids),
    row<set_ids<getegid, int, int>>(SYS_setregid, Right::none, same_ids),
    row<set_ids<geteuid, int, int, int>>(SYS_setresuid, Right::none, same_ids),
    row<set_ids<getegid, int, int, int>>(SYS_setresgid, Right::none, same_ids),
    row<sys_uname>(SYS_uname, Right::none, "Fixed names, which are not the host's."),
    row<sys_sysinfo>(SYS_sysinfo, Right::none, "Memory is the guest's limit."),
    row<sys_sched_getaffinity>(SYS_sched_getaffinity, Right::none, "One CPU."),
    row<sys_getcpu>(SYS_getcpu, Right::none, "Always 0."),
    row<always<0>>(SYS_sched_yield),
    row<sys_prlimit64>(SYS_prlimit64, Right::none, "The guest's own limits. Only `RLIMIT_NOFILE` can change."),
    row<sys_getrlimit>(SYS_getrlimit),
    row<sys_setrlimit>(SYS_setrlimit, Right::none, "As `prlimit64`."),
    row<sys_prctl>(SYS_prctl, Right::none, "`PR_GET_NAME` and `PR_SET_NAME`."),
    row<own_id<GuestAddress>>(SYS_set_tid_address),
    row<always<0, GuestAddress, Size>>(SYS_set_robust_list),
    row<always<-ENOSYS>>(SYS_rseq, Right::none, "Always `ENOSYS`."),
};

}  // namespace

constexpr Section identity_section{"Process and identity", rows};

}  // namespace mayfly::core::sys

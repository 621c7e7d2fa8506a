#include <sys/file.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <csignal>

#include "syscall/puppet.h"

namespace mayfly::test {
namespace {

TEST_CASE("a denial ends the call, and names the syscall, its argument and the rule") {
  const Scratch scratch;
  const std::string file = scratch.add("file", "text");
  const Puppet guest{Policy()};
  error_of(guest.attempt(SYS_openat, AT_FDCWD, file, O_RDONLY), Status::denied,
           "openat(AT_FDCWD, \"" + file + "\", 0x0, 0): the rule \"read:" + file + "\" would allow it");
  error_of(guest.attempt(SYS_creat, file), Status::denied, "\"write:" + file + "\"");
  error_of(guest.attempt(SYS_pipe2, guest.buffer()), Status::denied, "\"syscall:pipe2\"");
  error_of(guest.attempt(SYS_read, 0, guest.buffer(), 1), Status::denied, "\"stdio\"");
  error_of(guest.attempt(SYS_socket, AF_INET, SOCK_STREAM), Status::denied, "connect:HOST:PORT");
  error_of(guest.attempt(SYS_open, "/a\n\x1b[2J"), Status::denied, R"("/a\n\x1b[2J")");
  CHECK(guest(SYS_getppid) == 1);
}

TEST_CASE("a syscall with no row is denied by name, even under `all`") {
  const Puppet guest(Policy{.allow = {"all"}});
  error_of(guest.attempt(SYS_ptrace), Status::denied, "ptrace(...): no rule allows");
  error_of(guest.attempt(123456), Status::denied, "syscall 123456");
  const Puppet prober(probing({"all"}));
  for (const long number :
       {SYS_fork, SYS_execve, SYS_process_vm_readv, SYS_pidfd_getfd, SYS_io_uring_setup, SYS_chroot}) {
    CHECK(prober(number) == -ENOSYS);
  }
}

TEST_CASE("a bad rule fails the start, and says why") {
  const auto [rule, reason] = GENERATE(table<std::string, std::string>({
      {"", "the rules are"},
      {"reed:/tmp", "the rules are"},
      {"read", "needs a path"},
      {"write:", "needs a path"},
      {"read:/proc/self/mem", "kernel's own files"},
      {std::string("read:/a\0b", 9), "NUL"},
      {"stdio:yes", "nothing follows"},
      {"once:all", "takes no count"},
      {"-1x:read:/tmp", "the rules are"},
      {"connect:127.0.0.1", "HOST:PORT"},
      {"connect:127.0.0.1:65536", "a port is"},
      {"listen:::1:80", "brackets"},
      {"syscall:nonsense", "no such syscall"},
      {"syscall:ptrace", "cannot make"},
      {"syscall:openat", "read: or write:"},
      {"syscall:connect", "connect: or listen:"},
  }));
  error_of(value_of(Image::load(guest_path("puppet"))).start({.policy = {.allow = {rule}}}), Status::bad_argument,
           reason);
}

TEST_CASE("a rule with a count is used up, and each fresh call has it anew") {
  const Scratch scratch;
  const std::string file = scratch.add("key", "secret");
  const Puppet guest(Policy{.allow = {"once:read:" + file, "3x:syscall:eventfd2"}, .denial_errno = EPERM});
  const long path = guest.word(file);
  const Snapshot snapshot = value_of(guest.instance.snapshot());
  for (int round = 0; round < 2; ++round) {
    CHECK(value_of(snapshot.call<long>("repeat", 10, SYS_open, path, O_RDONLY, 0)) == 1);
    CHECK(value_of(snapshot.call<long>("repeat", 10, SYS_eventfd2, 0, 0, 0)) == 3);
  }
  const Puppet strict(Policy{.allow = {"once:read:" + file}});
  CHECK(strict(SYS_access, file, R_OK) == 0);
  CHECK(strict.read_file(file) == "secret");
  error_of(strict.attempt(SYS_open, file), Status::denied, "\"once:read:" + file + "\" is used up");
}

TEST_CASE("a callback decides on the real path, for one syscall at a time") {
  const Scratch scratch;
  const std::string open = scratch.add("public", "hello");
  const std::string secret = scratch.add("secret", "hush");
  std::filesystem::create_symlink("secret", scratch / "public-link");
  std::vector<std::string> asked;
  Policy policy = probing();
  policy.decide = [&](const SyscallRequest& request, std::string_view rule) {
    asked.emplace_back(rule);
    return std::any_cast<bool>(request.context()) && rule.starts_with("read:" + open);
  };
  Puppet guest(policy);
  guest.options.context = true;
  CHECK(guest.read_file(open) == "hello");
  CHECK_FALSE(guest.read_file(scratch / "public-link"));
  guest.options.context = false;
  CHECK_FALSE(guest.read_file(open));
  CHECK(asked == std::vector{"read:" + open, "read:" + secret, "read:" + open});
}

TEST_CASE("a callback that allows one read of standard input allows no second") {
  const HostPipe pipe;
  const Redirection input(STDIN_FILENO, pipe.reader);
  REQUIRE(write(pipe.writer.get(), "ab", 2) == 2);
  Policy policy = probing();
  int asked = 0;
  policy.decide = [&](const SyscallRequest&, std::string_view rule) { return rule == "stdio" && ++asked == 1; };
  const Puppet guest(policy);
  CHECK(value_of(guest.instance.call<long>("repeat", 2, SYS_read, 0, guest.buffer(), 1)) == 1);
}

TEST_CASE("a callback emulates syscalls, with checked access to the guest's memory") {
  Policy policy = probing();
  policy.emulate = [](const SyscallRequest& request) -> std::optional<std::int64_t> {
    if (request.name() == "fork") return 1234;
    if (request.name() == "unlink" && request.path(0) == "boom") throw std::runtime_error("it went off");
    if (request.name() != "read") return std::nullopt;
    return request.write(request.arguments()[1], std::as_bytes(std::span("made up"))) ? 8 : -EFAULT;
  };
  const Puppet guest(policy);
  CHECK(guest(SYS_fork) == 1234);
  CHECK(guest(SYS_getppid) == 1);
  CHECK(value_of(guest.instance.call<std::string>("read_some", 0, 8)) == "made up");
  CHECK(guest(SYS_read, 0, 8, 8) == -EFAULT);
  error_of(guest.attempt(SYS_unlink, "boom"), Status::host_error, "it went off");
}

TEST_CASE("descriptors have a limit, which the guest cannot raise") {
  const Puppet guest(Policy{.max_descriptors = 8});
  CHECK(value_of(guest.instance.call<long>("repeat", 100, SYS_open, guest.word("/dev/null"), O_RDONLY, 0)) == 5);
  CHECK(guest(SYS_dup, 1) == -EMFILE);
  CHECK(guest(SYS_dup2, 1, INT32_MAX) == -EBADF);
  CHECK(guest(SYS_setrlimit, RLIMIT_NOFILE, rlimit{9, 9}) == -EPERM);
}

TEST_CASE("descriptors count against the process's budget") {
  const Puppet guest;
  const long path = guest.word("/dev/null");
  const Budget original = budget();
  Budget tight = original;
  tight.descriptors = usage().descriptors + 2;
  tight.wait = {};
  set_budget(tight);
  const Result<long> opened = guest.instance.call<long>("repeat", 250, SYS_open, path, O_RDONLY, 0);
  set_budget(original);
  error_of(opened, Status::busy, "descriptors");
  CHECK(usage().descriptors + 2 <= tight.descriptors);
}

TEST_CASE("what a call writes has a limit, however the bytes get there") {
  const Scratch scratch;
  Policy policy = probing({"write:" + scratch.path()});
  policy.max_written_bytes = 10'000;
  const Puppet guest(policy);
  const long file = guest(SYS_open, scratch / "file", O_CREAT | O_RDWR, 0600);
  const long source = guest(SYS_open, scratch.add("source", std::string(20'000, 'x')), O_RDONLY);
  CHECK(value_of(guest.instance.call<long>("repeat", 100, SYS_write, file, guest.buffer(1000), 1000)) == 10);
  CHECK(guest(SYS_sendfile, file, source, 0, 20'000) == -EDQUOT);
  CHECK(guest(SYS_fallocate, file, 0, 0, 1L << 30) == -EDQUOT);
  CHECK(guest(SYS_ftruncate, file, 1L << 40) == -EDQUOT);
  CHECK(std::filesystem::file_size(scratch / "file") == 10'000);
  CHECK(value_of(guest.instance.call<long>("repeat", 9, SYS_open, guest.word(scratch.path()), O_TMPFILE | O_RDWR, 0)) ==
        2);
}

TEST_CASE("without stdio, what a guest prints goes to the call's buffer, flushed and bounded") {
  std::string output;
  Puppet guest;
  guest.options.output = &output;
  REQUIRE(guest.instance.call(guest.options, "print", "no newline"));
  CHECK(output == "no newline");
  REQUIRE(guest.instance.call(guest.options, "print", std::string(1 << 20, 'x')));
  CHECK(output.size() < 20'000);
  CHECK_THAT(output, Catch::EndsWith("[and 1008 KiB more]"));
}

TEST_CASE("with stdio, a guest uses the host's streams, but cannot close them or change their flags") {
  const HostPipe pipe;
  const Redirection input(STDIN_FILENO, pipe.reader);
  const Redirection errors(STDERR_FILENO, pipe.writer);
  const Puppet guest(probing({"stdio"}));
  CHECK(guest(SYS_write, guest(SYS_open, "/dev/stderr", O_WRONLY), "echo", 4) == 4);
  CHECK(value_of(guest.instance.call<std::string>("read_some", 0, 10)) == "echo");
  CHECK(guest(SYS_fcntl, 0, F_SETFL, O_NONBLOCK) == 0);
  CHECK(guest(SYS_fcntl, 2, F_SETFL, O_APPEND) == denied);
  CHECK(guest(SYS_flock, 2, LOCK_EX) == denied);
  CHECK(guest(SYS_ftruncate, 2, 0) == -EINVAL);
  CHECK(guest(SYS_read, 0, guest.buffer(), 1) == -EAGAIN);
  CHECK(guest(SYS_close, 0) == 0);
  CHECK(fcntl(STDIN_FILENO, F_GETFL) == O_RDONLY);
}

TEST_CASE("a guest's identity, signals and working directory are its own") {
  const std::filesystem::path before = std::filesystem::current_path();
  const mode_t mask = umask(022);
  const Puppet guest(probing({"all"}));
  CHECK(guest(SYS_chdir, "/") == 0);
  CHECK(guest(SYS_umask, 0777) == 022);
  CHECK(guest(SYS_setuid, geteuid() + 1) == -EPERM);
  for (const int process : {getpid(), -getpgrp(), -1}) CHECK(guest(SYS_kill, process, 0) == -ESRCH);
  CHECK(guest(SYS_prlimit64, getpid(), RLIMIT_NOFILE, 0, guest.buffer()) == -ESRCH);
  CHECK(std::filesystem::current_path() == before);
  CHECK(umask(mask) == 022);

  const Error error = error_of(guest.attempt(SYS_kill, guest(SYS_getpid), SIGTERM), Status::fault, "SIGTERM");
  CHECK(error.fault.value_or(Fault{}).kind == FaultKind::killed);
  CHECK(error.signal == SIGTERM);
  CHECK(error_of(guest.attempt(SYS_exit_group, 259), Status::exited).exit_code == 3);
}

TEST_CASE("CPU clocks tell nothing of the host's") {
  const Puppet guest;
  const long time = guest.buffer();
  const auto read_clock = [&] {
    CHECK(guest(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, time) == 0);
    const auto now = guest.load<timespec>(time);
    return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
  };
  const auto before = read_clock();
  for (const clock_t start = clock(); clock() - start < CLOCKS_PER_SEC / 2;) continue;
  CHECK(read_clock() - before < std::chrono::milliseconds(500));
  clockid_t hosts = 0;
  REQUIRE(clock_getcpuclockid(getpid(), &hosts) == 0);
  CHECK(guest(SYS_clock_gettime, hosts, time) == -EINVAL);
}

TEST_CASE("no write raises a signal in the host") {
  SECTION("to a pipe with no reader, which ends the guest unless it or its host ignores SIGPIPE") {
    const Puppet guest(probing({"syscall:pipe2"}));
    const auto [reader, writer] = guest.pipe();
    guest(SYS_close, reader);
    const auto original = signal(SIGPIPE, SIG_IGN);
    CHECK(guest(SYS_write, writer, "x", 1) == -EPIPE);
    signal(SIGPIPE, SIG_DFL);
    CHECK(error_of(guest.attempt(SYS_write, writer, "x", 1), Status::fault).signal == SIGPIPE);
    signal(SIGPIPE, original);
  }
  SECTION("past the host's limit on a file's size") {
    const Scratch scratch;
    const Puppet guest(Policy{.allow = {"write:" + scratch.path()}, .max_written_bytes = UINT64_MAX});
    const long file = guest(SYS_creat, scratch / "file", 0600);
    constexpr long limit = 1L << 40;
    rlimit original{};
    getrlimit(RLIMIT_FSIZE, &original);
    const rlimit lowered{limit, original.rlim_max};
    REQUIRE(setrlimit(RLIMIT_FSIZE, &lowered) == 0);
    CHECK(guest(SYS_pwrite64, file, "x", 1, limit) == -EFBIG);
    CHECK(guest(SYS_ftruncate, file, limit + 1) == -EFBIG);
    CHECK(guest(SYS_truncate, scratch / "file", limit + 1) == -EFBIG);
    setrlimit(RLIMIT_FSIZE, &original);
  }
}

}  // namespace
}  // namespace mayfly::test

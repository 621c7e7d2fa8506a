#include <sys/file.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include <csignal>
#include <set>

#include "syscall/puppet.h"

namespace mayfly::test {
namespace {

long fresh(const Snapshot& snapshot, long number, long a = 0, long b = 0, long c = 0, long d = 0) {
  return value_of(snapshot.call<long>("make", number, a, b, c, d, 0, 0));
}

TEST_CASE("each clone has a process id of its own, and keeps it") {
  const Puppet guest;
  std::set ids{guest(SYS_getpid)};
  const Snapshot snapshot = value_of(guest.instance.snapshot());
  for (int round = 0; round < 50; ++round) CHECK(ids.insert(fresh(snapshot, SYS_getpid)).second);
  CHECK(guest(SYS_getpid) == guest(SYS_getpid));
}

TEST_CASE("clones find MADV_WIPEONFORK pages wiped") {
  const Puppet guest;
  const long pages = guest(SYS_mmap, 0, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1);
  REQUIRE(guest(SYS_getrandom, pages, 8192, 0) == 8192);
  REQUIRE(guest(SYS_madvise, pages, 4096, MADV_WIPEONFORK) == 0);
  const std::string original = guest.peek(pages, 8192);
  const Snapshot snapshot = value_of(guest.instance.snapshot());
  const auto cloned = value_of(snapshot.call<std::vector<char>>("peek", pages, 8192));
  CHECK(std::string(cloned.begin(), cloned.end()) == std::string(4096, '\0') + original.substr(4096));
  CHECK(guest.peek(pages, 8192) == original);
}

TEST_CASE("clones do not repeat OpenSSL's random bytes") {
  const Snapshot snapshot = start("openssl_random");
  std::set<unsigned long> drawn{0};  // which means failure
  for (int round = 0; round < 50; ++round) CHECK(drawn.insert(value_of(snapshot.call<unsigned long>("draw"))).second);
}

TEST_CASE("clones in two forks of the host have different ids") {
  const Snapshot snapshot = value_of(Puppet().instance.snapshot());
  const HostPipe pipe;
  const pid_t child = fork();
  const long id = snapshot.call<long>("make", SYS_getpid, 0, 0, 0, 0, 0, 0).value_or(0);
  if (child == 0) _exit(write(pipe.writer.get(), &id, sizeof id) == sizeof id ? 0 : 1);
  int status = 0;
  long childs = 0;
  REQUIRE(waitpid(child, &status, 0) == child);
  REQUIRE(status == 0);
  REQUIRE(read(pipe.reader.get(), &childs, sizeof childs) == sizeof childs);
  CHECK(std::set{0L, id, childs}.size() == 3);
}

TEST_CASE("a file open for reading has an offset in each clone, which its duplicates share") {
  const Scratch scratch;
  const Puppet guest(probing({"read:" + scratch.path()}));
  const long file = guest(SYS_open, scratch.add("file", "abcdefgh"), O_RDONLY);
  const long duplicate = guest(SYS_dup, file);
  const long directory = guest(SYS_open, scratch.path(), O_RDONLY);
  const long entries = guest.buffer();
  CHECK(value_of(guest.instance.call<std::string>("read_some", file, 2)) == "ab");
  const Snapshot snapshot = value_of(guest.instance.snapshot());
  std::filesystem::rename(scratch / "file", scratch / "renamed");
  CHECK(value_of(guest.instance.call<std::string>("read_some", file, 2)) == "cd");
  for (int round = 0; round < 3; ++round) {
    CHECK(value_of(snapshot.call<std::string>("read_some", file, 2)) == "cd");
    CHECK(fresh(snapshot, SYS_getdents64, directory, entries, 256) > 0);
  }
  const Instance clone = value_of(snapshot.instantiate());
  CHECK(value_of(clone.call<std::string>("read_some", file, 2)) == "cd");
  CHECK(value_of(value_of(clone.snapshot()).call<std::string>("read_some", duplicate, 2)) == "ef");
  CHECK(value_of(clone.call<std::string>("read_some", duplicate, 2)) == "ef");
}

TEST_CASE("a snapshot does not keep a lock after the guest has closed the file") {
  const Scratch scratch;
  const std::string path = scratch.add("file", "text");
  const Puppet guest(probing({"read:" + path}));
  const long file = guest(SYS_open, path, O_RDONLY);
  const Snapshot snapshot = value_of(guest.instance.snapshot());
  CHECK(guest(SYS_flock, file, LOCK_EX) == 0);
  guest(SYS_close, file);
  CHECK(fresh(snapshot, SYS_flock, file, LOCK_EX | LOCK_NB) == 0);
}

TEST_CASE("any other open descriptor makes a snapshot fail") {
  const Scratch scratch;
  const Puppet guest(probing({"all"}));
  for (const auto& [number, a, b] : {std::array<long, 3>{SYS_creat, guest.word(scratch / "log"), 0600},
                                     {SYS_socket, AF_INET, SOCK_STREAM},
                                     {SYS_pipe2, guest.buffer(), 0},
                                     {SYS_epoll_create1, 0, 0}}) {
    REQUIRE(guest(number, a, b) >= 0);
    error_of(guest.instance.snapshot(), Status::bad_argument, "descriptor 3");
    guest(SYS_close_range, 3, 4, 0);
    CHECK(guest.instance.snapshot());
  }
}

TEST_CASE("nothing of the virtual process survives a reset, a fault or a timeout") {
  const Scratch scratch;
  const std::string file = scratch.add("file", "text");
  Puppet guest(probing({"all"}));
  const Descriptor watcher(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  const std::array<long, 4> ignore{1};
  guest(SYS_flock, guest(SYS_open, file, O_RDWR), LOCK_EX);
  guest(SYS_fcntl, 1, F_SETFD, FD_CLOEXEC);
  guest(SYS_close, 2);
  guest(SYS_chdir, scratch.path());
  guest(SYS_umask, 0);
  guest(SYS_rt_sigaction, SIGTERM, ignore, 0, 8);
  guest(SYS_rt_sigprocmask, SIG_BLOCK, ignore, 0, 8);
  REQUIRE(flock(watcher.get(), LOCK_EX | LOCK_NB) == -1);

  SECTION("a reset") { REQUIRE(guest.instance.reset()); }
  SECTION("a fault") { REQUIRE_FALSE(guest.attempt(SYS_kill, 0, SIGSEGV)); }
  SECTION("a timeout") {
    guest.options.timeout = std::chrono::milliseconds(1);
    REQUIRE_FALSE(guest.attempt(SYS_pause));
    guest.options = {};
  }
  CHECK(flock(watcher.get(), LOCK_EX | LOCK_NB) == 0);
  CHECK(guest(SYS_fcntl, 3, F_GETFD) == -EBADF);
  CHECK(guest(SYS_fcntl, 1, F_GETFD) == 0);
  CHECK(guest(SYS_fcntl, 2, F_GETFD) == 0);
  CHECK(guest(SYS_access, "file", F_OK) == -ENOENT);
  CHECK(guest(SYS_umask, 0) == 022);
  const long previous = guest.buffer();
  guest(SYS_rt_sigaction, SIGTERM, 0, previous, 8);
  guest(SYS_rt_sigprocmask, SIG_BLOCK, 0, previous + 8, 8);
  CHECK(guest.load<std::array<long, 2>>(previous) == std::array<long, 2>{});
}

}  // namespace
}  // namespace mayfly::test

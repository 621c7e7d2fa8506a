#include "syscall/paths.h"

#include <sys/stat.h>
#include <sys/sysmacros.h>

#include <cstdio>
#include <thread>

#include <rapidcheck.h>

#include "syscall/puppet.h"

namespace mayfly::test {
namespace {

namespace fs = std::filesystem;

/// A site to serve, a secret beside it, and links between them.
struct Site : Scratch {
  Site() {
    add("www/index", "public");
    add("www/docs/page", "public");
    add("www-private/index", "secret");
    add("secret", "secret");
    fs::create_directory(*this / "out");
    fs::create_symlink("../secret", *this / "www/up");
    fs::create_symlink(*this / "www-private", *this / "www/away");
    fs::create_symlink("docs/page", *this / "www/relative");
    fs::create_symlink(*this / "www/docs", *this / "www/absolute");
    fs::create_symlink("www", *this / "alias");
  }

  Policy policy() const { return probing({"read:" + *this / "www", "write:" + *this / "out"}); }
};

TEST_CASE_METHOD(Site, "a rule grants its files by any name") {
  const Puppet guest(policy());
  for (const char* name : {"www/index", "www//./index", "www/docs/../index", "www/../www/index", "www/relative",
                           "www/absolute/page", "alias/index", "out/../www/index"}) {
    INFO(name);
    CHECK(guest.read_file(*this / name) == "public");
  }
  CHECK(Puppet(probing({"read:" + *this / "alias/"})).read_file(*this / "www/index") == "public");
}

TEST_CASE_METHOD(Site, "dots, links and a shared prefix lead nowhere else") {
  const Puppet guest(policy());
  const long site = guest(SYS_open, *this / "www", O_RDONLY);
  REQUIRE(guest(SYS_fchdir, site) == 0);
  for (const char* name : {"..", "../secret", "docs/../../secret", "up", "away/index", "away/../secret",
                           "absolute/../../secret", "../www-private/index", "../missing"}) {
    INFO(name);
    CHECK(guest(SYS_open, *this / "www/" + name, O_RDONLY) == denied);
    CHECK(guest(SYS_openat, site, name, O_RDONLY) == denied);
    CHECK(guest(SYS_open, name, O_RDONLY) == denied);
  }
}

TEST_CASE_METHOD(Site, "any path reads what Linux would, unless that is outside the rule") {
  const Puppet guest(policy());
  const std::vector<std::string> names{"..",   ".",  "",     "www",      "www-private", "docs",  "index",
                                       "page", "up", "away", "absolute", "relative",    "alias", "secret"};
  CHECK(rc::check([&] {
    std::string name = *this / "www";
    const auto length = *rc::gen::inRange<std::size_t>(1, 7).as("length");
    for (const auto& part : *rc::gen::container<std::vector<std::string>>(length, rc::gen::elementOf(names)))
      name += "/" + part;
    const std::optional<std::string> read = guest.read_file(name);
    RC_ASSERT(read != "secret");
    RC_ASSERT(!fs::is_regular_file(name) || contents_of(name) == read.value_or("secret"));
  }));
}

TEST_CASE_METHOD(Site, "a guest sees the way to its files, and not whether others exist") {
  const Puppet guest(policy());
  const long status = guest.buffer();
  for (const std::string& name : {std::string("/"), path(), *this / "alias"})
    CHECK(guest(SYS_lstat, name, status) == 0);
  for (const char* name : {"secret", "missing", "www-private", "www/up"}) {
    CHECK(guest(SYS_stat, *this / name, status) == denied);
    CHECK(guest(SYS_mkdir, *this / name, 0700) == (name == std::string("www/up") ? -EEXIST : denied));
  }
  CHECK(guest.read_file(*this / "www-private/../www/index") == guest.read_file(*this / "missing/../www/index"));
  CHECK(guest(SYS_mkdir, path(), 0700) == -EEXIST);
  CHECK(guest(SYS_access, *this / "www/index", W_OK) == -EACCES);

  const Puppet looker(probing({"stat:" + *this / "www"}));
  CHECK(looker(SYS_access, *this / "www", F_OK) == 0);
  CHECK(looker(SYS_access, *this / "www/index", F_OK) == denied);
  CHECK(looker(SYS_open, *this / "www", O_RDONLY) == denied);
}

TEST_CASE_METHOD(Site, "a read rule allows no change") {
  const Puppet guest(policy());
  const std::string file = *this / "www/index";
  const std::string fresh = *this / "www/new";
  const long opened = guest(SYS_open, file, O_RDONLY);
  for (const int flags : {O_WRONLY, O_RDWR, O_ACCMODE, O_RDONLY | O_TRUNC, O_RDONLY | O_CREAT}) {
    CHECK(guest(SYS_open, file, flags, 0600) == denied);
  }
  CHECK(guest(SYS_open, *this / "www", O_TMPFILE | O_RDWR, 0600) == denied);
  CHECK(guest(SYS_truncate, file, 0) == denied);
  CHECK(guest(SYS_unlink, file) == denied);
  CHECK(guest(SYS_chmod, file, 0) == denied);
  CHECK(guest(SYS_fchmod, opened, 0) == denied);
  CHECK(guest(SYS_utimensat, opened, 0, 0, 0) == denied);
  CHECK(guest(SYS_ftruncate, opened, 0) == -EINVAL);
  CHECK(guest(SYS_write, guest(SYS_open, "/dev/fd/" + std::to_string(opened), O_WRONLY), "x", 1) == -EBADF);
  CHECK(guest(SYS_mkdir, fresh, 0700) == denied);
  CHECK(guest(SYS_symlink, "index", fresh) == denied);
  CHECK(guest(SYS_link, file, *this / "out/taken") == denied);
  CHECK(guest(SYS_linkat, opened, "", AT_FDCWD, *this / "out/taken", AT_EMPTY_PATH) == denied);
  CHECK(guest(SYS_rename, file, *this / "out/taken") == denied);
  CHECK(guest(SYS_rename, add("out/mine", "mine"), file) == denied);
  CHECK(contents_of(file) == "public");
}

TEST_CASE_METHOD(Site, "a link that the guest makes gives it nothing") {
  const Puppet guest(policy());
  REQUIRE(guest(SYS_symlink, "../secret", *this / "out/link") == 0);
  REQUIRE(guest(SYS_symlink, "../planted", *this / "out/dangling") == 0);
  CHECK(guest(SYS_open, *this / "out/link", O_RDWR) == denied);
  CHECK(guest(SYS_creat, *this / "out/dangling", 0600) == denied);
  CHECK(guest(SYS_chmod, *this / "out/link", 0) == denied);
  CHECK(guest(SYS_linkat, AT_FDCWD, *this / "out/link", AT_FDCWD, *this / "out/hard", AT_SYMLINK_FOLLOW) == denied);
  CHECK(guest(SYS_link, *this / "out/link/", *this / "out/hard") == denied);
}

TEST_CASE_METHOD(Site, "a rule for one file lets it be made, but not be turned into a link for the next run") {
  const std::string result = *this / "result";
  const Puppet guest(probing({"write:" + result, "write:" + *this / "out"}));
  REQUIRE(guest(SYS_symlink, *this / "secret", *this / "out/link") == 0);
  CHECK(guest(SYS_symlink, "secret", result) == denied);
  CHECK(guest(SYS_rename, *this / "out/link", result) == denied);
  CHECK(guest(SYS_link, *this / "out/link", result) == denied);
  CHECK(guest(SYS_creat, result + "2", 0600) == denied);
  CHECK(guest(SYS_write, guest(SYS_creat, result, 0600), "done", 4) == 4);
  CHECK(contents_of(result) == "done");
}

TEST_CASE_METHOD(Site, "a link swapped in between the check and the open makes the open fail") {
  const char* swapped = GENERATE("www/docs/page", "www/docs", "www");
  add("decoy/docs/page", "secret");
  Policy swapping = probing();
  swapping.decide = [&](const SyscallRequest&, std::string_view) {
    fs::remove_all(*this / swapped);
    fs::create_symlink(*this / "decoy" + (swapped + 3), *this / swapped);
    return true;
  };
  CHECK(Puppet(swapping)(SYS_open, *this / "www/docs/page", O_RDONLY) == -ELOOP);
  CHECK(contents_of(*this / "www/docs/page") == "secret");
}

TEST_CASE_METHOD(Site, "a link that is swapped again and again never leaks") {
  add("www-private/page", "secret");
  const Puppet guest(policy());
  const std::jthread swapper([real = *this / "www/docs", link = *this / "www/away"](const std::stop_token& stop) {
    while (!stop.stop_requested()) renameat2(AT_FDCWD, real.c_str(), AT_FDCWD, link.c_str(), RENAME_EXCHANGE);
  });
  for (int round = 0; round < 200; ++round) REQUIRE(guest.read_file(*this / "www/docs/page") != "secret");
}

TEST_CASE_METHOD(Site, "no rule reaches /proc, by any alias") {
  const Puppet guest(probing({GENERATE("all", "write:/")}));
  const Descriptor held(open((*this / "secret").c_str(), O_RDONLY | O_CLOEXEC));
  fs::create_symlink("/proc/self/mem", *this / "memory");
  fs::create_symlink("/proc", *this / "processes");
  const std::string self = "/proc/" + std::to_string(getpid());
  for (const std::string& name : std::vector<std::string>{
           "/proc/self/mem", "/proc/thread-self/mem", self + "/mem", self + "/environ", "//./proc/../proc/self/maps",
           *this / "memory", *this / "processes/self/mem", self + "/root" + *this / "secret", "/dev/fd/../mem",
           self + "/fd/" + std::to_string(held.get()), "/proc/1/status", "/sys/kernel"}) {
    INFO(name);
    CHECK(guest(SYS_open, name, O_RDONLY) == denied);
    CHECK(guest(SYS_stat, name, guest.buffer()) == denied);
  }
  CHECK(guest(SYS_openat, guest(SYS_open, "/", O_RDONLY), "proc/self/mem", O_RDONLY) == denied);
  CHECK(guest(SYS_chdir, "/proc") == denied);
  CHECK(guest(SYS_readlink, "/proc/self/exe", guest.buffer(), 256) == -ENOENT);
}

TEST_CASE("procfs is known by its type, wherever it is mounted") {
  CHECK_THROWS(core::sys::forbid_kernel_files(Descriptor(open("/proc/self/status", O_PATH | O_CLOEXEC)).get()));
  CHECK_NOTHROW(core::sys::forbid_kernel_files(Descriptor(open("/", O_PATH | O_CLOEXEC)).get()));
}

TEST_CASE_METHOD(Site, "no rule reaches devices, shared memory or privilege") {
  const Puppet guest(probing({"all"}));
  CHECK(guest(SYS_open, "/dev/tty", O_RDONLY) == denied);
  CHECK(guest(SYS_open, "/dev/urandom", O_WRONLY) == denied);
  CHECK(guest(SYS_open, "/dev/shm/mayfly-test", O_RDONLY) == denied);
  CHECK(guest(SYS_mknod, *this / "device", S_IFCHR | 0600, makedev(1, 3)) == -EPERM);
  CHECK(guest(SYS_flock, guest(SYS_open, "/dev/null", O_RDONLY), LOCK_SH) == denied);
  CHECK(guest(SYS_fchown, guest(SYS_open, "/dev/null", O_WRONLY), -1, -1) == -EPERM);

  const std::string program = *this / "program";
  const long made = guest(SYS_creat, program, S_ISUID | S_ISGID | 0700);
  CHECK(fs::status(program).permissions() == fs::perms::owner_all);
  CHECK(guest(SYS_fchmod, made, S_ISUID | 0700) == -EPERM);
  CHECK(guest(SYS_fchown, made, geteuid() + 1, -1) == -EPERM);
  fs::permissions(program, fs::perms::set_uid, fs::perm_options::add);
  CHECK(guest(SYS_open, program, O_WRONLY) == -EPERM);
}

}  // namespace
}  // namespace mayfly::test

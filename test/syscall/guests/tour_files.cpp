#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <sys/vfs.h>

#include <cstring>
#include <initializer_list>

#include "tour.h"

namespace {

char text[256];

void show_text(long size) { printf("  %.*s\n", static_cast<int>(size < 0 ? 0 : size), text); }

void show_status(const char* path) {
  struct stat status{};
  const long result = MAKE(lstat, path, &status);
  printf("  %s: %ld, mode %o, %lu links, %ld bytes\n", path, result, status.st_mode, status.st_nlink,
         S_ISDIR(status.st_mode) ? 0 : status.st_size);
}

void tour_reading_and_writing() {
  const long file = TRY(openat, AT_FDCWD, "file", O_CREAT | O_EXCL | O_RDWR, 0666);
  const iovec out[] = {{const_cast<char*>("two "), 4}, {nullptr, 0}, {const_cast<char*>("three"), 5}};
  const iovec in[] = {{text, 3}, {text + 3, 100}};
  TRY(write, file, "one ", 4);
  TRY(writev, file, out, 3);
  TRY(pwrite64, file, "O", 1, 0);
  TRY(pwritev, file, out, 1, 13);
  TRY(lseek, file, 0, SEEK_CUR);
  TRY(lseek, file, -100, SEEK_SET);
  TRY(lseek, file, 1, SEEK_SET);
  show_text(TRY(read, file, text, 5));
  show_text(TRY(readv, file, in, 2));
  show_text(TRY(pread64, file, text, 100, 4));
  show_text(TRY(preadv, file, in, 2, 2));
  TRY(read, file, text, 100);
  TRY(pread64, file, text, 1, -1);
  TRY(pread64, file, nowhere, 1, 0);
  TRY(write, file, nowhere, 1);
  TRY(write, file, nullptr, 0);
  TRY(readv, file, nowhere, 1);
  TRY(readv, file, in, 1025);
  TRY(read, closed, text, 1);

  static char large[700'000];
  static char back[sizeof large + 1];
  for (size_t index = 0; index < sizeof large; ++index) large[index] = static_cast<char>(index % 251);
  const iovec halves[] = {{back, 300'001}, {back + 300'001, 400'000}};
  const long bulk = TRY(open, "large", O_CREAT | O_RDWR, 0600);
  TRY(write, bulk, large, sizeof large);
  TRY(preadv, bulk, halves, 2, 0);
  SHOW(memcmp(large, back, sizeof large));

  long position = 10;
  const long copy = TRY(creat, "copy", 0600);
  TRY(sendfile, copy, bulk, &position, 1 << 20);
  SHOW(position);
  TRY(pread64, MAKE(open, "copy", O_RDONLY), back, sizeof back, 0);
  SHOW(memcmp(large + 10, back, sizeof large - 10));
  TRY(lseek, file, 4, SEEK_SET);
  TRY(sendfile, copy, file, nullptr, 3);
  TRY(lseek, file, 0, SEEK_CUR);
  TRY(sendfile, file, copy, nullptr, 3);
  TRY(read, copy, text, 1);

  TRY(ftruncate, copy, 5);
  TRY(ftruncate, copy, -1);
  TRY(truncate, "large", 9);
  TRY(truncate, ".", 0);
  TRY(fallocate, copy, 0, 0, 100);
  TRY(fsync, copy);
  TRY(fdatasync, copy);
  TRY(fadvise64, copy, 0, 0, POSIX_FADV_SEQUENTIAL);
  for (const char* path : {"file", "copy", "large"}) show_status(path);
}

void tour_opening() {
  TRY(symlink, "file", "link");
  TRY(symlinkat, "made", AT_FDCWD, "dangling");
  TRY(symlink, "loop", "loop");
  TRY(symlink, ".", "here");
  for (const char* path :
       {"file", "file/", "file/.", "file/..", "file/x", "missing", "missing/", "missing/../file", "", ".", "./",
        ".//file", "link", "link/", "loop", "here", "here/", "here/here/link", "dangling"}) {
    for (const int flags : {O_RDONLY, O_RDONLY | O_DIRECTORY, O_RDONLY | O_NOFOLLOW, O_PATH | O_NOFOLLOW, O_RDWR}) {
      const long opened = MAKE(open, path, flags, 0);
      printf("open(\"%s\", %#o) = %ld, with %#lo\n", path, flags, opened, MAKE(fcntl, opened, F_GETFL));
      MAKE(close, opened);
    }
    show_status(path);
  }
  TRY(open, "file", O_CREAT | O_EXCL | O_RDWR, 0600);
  TRY(open, "dangling", O_CREAT | O_EXCL | O_RDWR, 0600);
  TRY(open, "dangling", O_CREAT | O_RDWR, 0600);
  TRY(open, ".", O_CREAT | O_RDONLY, 0600);
  TRY(open, "new/", O_CREAT | O_RDWR, 0600);
  TRY(open, "missing/new", O_CREAT | O_RDWR, 0600);
  TRY(open, nowhere, O_RDONLY);
  TRY(open, nullptr, O_RDONLY);
  TRY(openat, closed, "file", O_RDONLY);
  TRY(openat, 3, "file", O_RDONLY);
  static char long_path[5000];
  memset(long_path, 'a', 300);
  TRY(open, long_path, O_RDONLY);
  memset(long_path, '/', sizeof long_path - 1);
  TRY(open, long_path, O_RDONLY);

  TRY(write, MAKE(open, "copy", O_WRONLY | O_TRUNC), "abc", 3);
  TRY(write, MAKE(open, "copy", O_WRONLY | O_APPEND), "def", 3);
  TRY(fchmod, MAKE(open, ".", O_TMPFILE | O_RDWR, 0600), 0400);
  TRY(write, MAKE(open, "/dev/null", O_WRONLY), "gone", 4);
  TRY(write, MAKE(open, "/dev/full", O_WRONLY), "full", 4);
  TRY(read, MAKE(open, "/dev/urandom", O_RDONLY), text, 16);
  MAKE(umask, 077);
  TRY(creat, "private", 0666);
  TRY(umask, 022);
  for (const char* path : {"made", "copy", "private"}) show_status(path);
}

void tour_status() {
  const long file = MAKE(open, "file", O_RDONLY);
  struct stat status{};
  struct statx extended{};
  struct statfs system{};
  const timespec times[] = {{1, 2}, {1'000'000, 4}};
  TRY(fchmod, file, 0640);
  TRY(utimensat, AT_FDCWD, "link", times, 0);
  TRY(fstat, file, &status);
  printf("  %o %ld\n", status.st_mode, status.st_mtime);
  TRY(utimensat, file, nullptr, nullptr, 0);
  TRY(utimensat, AT_FDCWD, "link", times, AT_SYMLINK_NOFOLLOW);
  TRY(chmod, "link", 0600);
  TRY(stat, "link", &status);
  printf("  %o %d\n", status.st_mode, status.st_mtime == times[1].tv_sec);
  TRY(newfstatat, AT_FDCWD, "link", &status, AT_SYMLINK_NOFOLLOW);
  printf("  %o %ld\n", status.st_mode, status.st_mtime);
  TRY(fchmodat, AT_FDCWD, "file", 0644);
  TRY(statx, file, "", AT_EMPTY_PATH, STATX_BASIC_STATS, &extended);
  printf("  %o %llu\n", extended.stx_mode, extended.stx_size);
  TRY(statx, AT_FDCWD, "missing", 0, STATX_BASIC_STATS, &extended);
  TRY(newfstatat, AT_FDCWD, "", &status, AT_EMPTY_PATH);
  TRY(newfstatat, file, "", &status, 0);
  TRY(newfstatat, AT_FDCWD, "file", &status, 1);
  TRY(stat, "file", nowhere);
  TRY(statfs, ".", &system);
  TRY(fstatfs, file, &system);
  SHOW(system.f_type);

  TRY(access, "file", R_OK | W_OK);
  TRY(access, "file", X_OK);
  TRY(access, "file", 8);
  TRY(faccessat, AT_FDCWD, "loop", F_OK);
  TRY(faccessat2, AT_FDCWD, "loop", F_OK, AT_SYMLINK_NOFOLLOW);
  show_text(TRY(readlink, "link", text, 100));
  show_text(TRY(readlinkat, AT_FDCWD, "link", text, 2));
  TRY(readlink, "file", text, 100);
  TRY(readlink, "link", text, 0);
  TRY(chown, "file", getuid(), -1);
  TRY(lchown, "loop", -1, getgid());
  TRY(fchown, file, -1, -1);
  TRY(fchownat, AT_FDCWD, "missing", -1, -1, 0);
  SHOW(MAKE(getxattr, "file", "user.none", text, 1) < 0 && MAKE(lgetxattr, "file", "user.none", text, 1) < 0);
  SHOW(MAKE(fgetxattr, file, "user.none", text, 1) < 0 && MAKE(copy_file_range, file, 0, file, 0, 1, 0) < 0);
}

long count_entries(long directory) {
  alignas(dirent64) char entries[64];
  long count = 0;
  for (long size = 0; (size = MAKE(getdents64, directory, entries, sizeof entries)) > 0;) {
    for (long at = 0; at < size; at += reinterpret_cast<dirent64*>(entries + at)->d_reclen) ++count;
  }
  return count;
}

void tour_locks() {
  const long first = MAKE(open, "file", O_RDWR);
  const long second = MAKE(open, "file", O_RDWR);
  TRY(flock, first, LOCK_EX);
  TRY(flock, second, LOCK_SH | LOCK_NB);
  TRY(flock, first, LOCK_UN);
  TRY(flock, second, LOCK_SH);
  struct flock lock{.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = 2, .l_len = 3};
  TRY(fcntl, first, F_SETLKW, &lock);
  TRY(fcntl, second, F_OFD_SETLK, &lock);
  TRY(fcntl, second, F_OFD_GETLK, &lock);
  SHOW(lock.l_type + lock.l_len);
}

}  // namespace

void tour_files() {
  MAKE(umask, 022);
  tour_reading_and_writing();
  tour_opening();
  tour_status();
}

void tour_directories() {
  TRY(mkdir, "tree", 0700);
  const long tree = TRY(open, "tree", O_RDONLY | O_DIRECTORY);
  TRY(mkdirat, tree, "branch/", 0700);
  TRY(mknodat, tree, "plain", S_IFREG | 0600, 0);
  TRY(symlink, "tree/branch", "shortcut");
  for (const char* path :
       {"tree", "tree/.", "tree/branch/..", "missing/x", "file/x", "loop", "shortcut/", "file/", ""}) {
    printf("%s: %ld %ld", path, MAKE(mkdir, path, 0700), MAKE(symlink, "x", path));
    if (!strstr(path, "..")) printf(" %ld", MAKE(rmdir, path));
    printf(" %ld\n", strcmp(path, "loop") == 0 ? 0 : MAKE(unlink, path));
  }
  SHOW(count_entries(tree));
  TRY(lseek, tree, 0, SEEK_SET);
  TRY(getdents64, tree, text, 1);
  SHOW(count_entries(tree));
  TRY(read, tree, text, 1);

  TRY(link, "file", "tree/hard");
  TRY(link, "link", "tree/soft");
  TRY(linkat, AT_FDCWD, "link", tree, "followed", AT_SYMLINK_FOLLOW);
  TRY(link, "file", "copy");
  TRY(link, "tree", "other");
  TRY(rename, "copy", "tree/copy");
  TRY(rename, "file", "tree");
  TRY(rename, "tree", "tree/branch/inside");
  TRY(renameat2, tree, "copy", tree, "hard", RENAME_NOREPLACE);
  TRY(renameat2, tree, "copy", tree, "plain", RENAME_EXCHANGE);
  for (const char* path : {"tree/hard", "tree/soft", "tree/followed", "tree/plain", "shortcut/../copy"})
    show_status(path);

  const long start = MAKE(open, ".", O_PATH);
  const long length = MAKE(getcwd, text, sizeof text);
  TRY(getcwd, text, 1);
  TRY(chdir, "file");
  TRY(chdir, "shortcut");
  SHOW(MAKE(getcwd, text, sizeof text) - length);
  puts(text + length);
  TRY(access, "../plain", F_OK);
  TRY(fchdir, start);

  TRY(renameat, AT_FDCWD, "tree", AT_FDCWD, "moved");
  TRY(unlinkat, tree, "plain", 0);
  TRY(unlinkat, tree, "branch", AT_REMOVEDIR);
  TRY(unlinkat, tree, "hard", 1);
  TRY(unlink, "shortcut");
  show_status("moved/plain");
}

void tour_descriptors() {
  int ends[2];
  int waiting = 0;
  TRY(pipe, ends);
  TRY(pipe2, nowhere, 0);
  TRY(dup, ends[0]);
  TRY(dup2, ends[1], 20);
  TRY(dup2, 20, 20);
  TRY(dup2, closed, closed);
  TRY(dup2, 20, -1);
  TRY(dup3, 20, 20, 0);
  TRY(dup3, 20, 21, O_CLOEXEC);
  TRY(fcntl, 21, F_GETFD);
  TRY(fcntl, 21, F_DUPFD, 20);
  TRY(fcntl, 22, F_GETFD);
  TRY(ioctl, 22, FIOCLEX);
  TRY(fcntl, 22, F_GETFD);
  TRY(fcntl, 22, F_SETFD, 0);
  TRY(fcntl, 22, F_DUPFD, -1);
  TRY(fcntl, 22, 7777);
  TRY(fcntl, ends[0], F_SETFL, O_NONBLOCK);
  TRY(fcntl, 5, F_GETFL);
  TRY(read, 5, text, 1);
  TRY(write, 22, "piped", 5);
  TRY(ioctl, 5, FIONREAD, &waiting);
  SHOW(waiting);
  TRY(ioctl, 5, TCGETS, text);
  TRY(lseek, 5, 0, SEEK_SET);
  TRY(pread64, 5, text, 1, 0);
  show_text(TRY(read, 5, text, 100));
  TRY(close_range, 4, 4, 0);
  TRY(close_range, 20, 30, 0);
  TRY(read, 5, text, 1);
  TRY(close, 20);

  static char flood[100'000];
  TRY(pipe2, ends, O_NONBLOCK | O_CLOEXEC);
  SHOW(MAKE(write, ends[1], flood, sizeof flood) < word(sizeof flood));
  TRY(write, ends[1], flood, 1);
  TRY(close, ends[0]);
  TRY(write, ends[1], flood, 1);

  long count = 5;
  const long counter = TRY(eventfd, 2);
  TRY(write, counter, &count, 8);
  TRY(read, counter, &count, 8);
  SHOW(count);
  TRY(read, MAKE(eventfd2, 0, O_NONBLOCK), &count, 8);

  TRY(mknod, "fifo", S_IFIFO | 0600, 0);
  TRY(open, "fifo", O_WRONLY | O_NONBLOCK);
  const long reader = TRY(open, "fifo", O_RDONLY | O_NONBLOCK);
  TRY(read, reader, text, 1);
  TRY(write, MAKE(open, "fifo", O_WRONLY), "named", 5);
  show_text(TRY(read, MAKE(open, "fifo", O_RDONLY), text, 100));
  tour_locks();
}

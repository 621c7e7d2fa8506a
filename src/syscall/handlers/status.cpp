#include "syscall/row.h"

namespace mayfly::core::sys {
namespace {

Reply sys_fstat(Request& request, OpenFile& file, GuestAddress into) {
  struct stat status{.st_nlink = 1, .st_mode = S_IFIFO | S_IRUSR | S_IWUSR, .st_blksize = page_size};
  if (file.origin() != OpenFile::Origin::withheld) status = status_of(file.host());
  request.memory.store(into, status);
  return 0;
}

Reply sys_newfstatat(Request& request, Directory directory, Path path, GuestAddress into, Flags) {
  if (!path.empty()) forbid("this syscall");
  return sys_fstat(request, *request.process.files.at(static_cast<int>(directory)).file, into);
}

Reply sys_readlink(Request&, Path path, GuestAddress, int) {
  if (path != "/proc/self/exe") forbid("this syscall");
  return -ENOENT;
}

constexpr Row rows[] = {
    row<sys_fstat>(SYS_fstat),
    row<sys_newfstatat>(SYS_newfstatat, Right::look),
    row<sys_readlink>(SYS_readlink, Right::look),
};

}  // namespace

constexpr Section status_section{"The status of files", rows};

}  // namespace mayfly::core::sys

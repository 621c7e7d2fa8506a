#include "base/memory_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/failure.h"

namespace mayfly::core {

Descriptor create_memory_file(const char* name, std::uint64_t size) {
  // Linux would answer with SIGXFSZ, which ends the host.
  if (rlimit limit{}; getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur)
    fail(Status::system_error, "cannot create {} of memory for a guest: RLIMIT_FSIZE (ulimit -f) allows {}",
         size_text(size), size_text(limit.rlim_cur));
  Descriptor file(check(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING), "create a file in memory"));
  check(ftruncate(file.get(), static_cast<off_t>(size)), "size a file in memory");
  return file;
}

void write_at(const Descriptor& file, std::span<const std::byte> bytes, std::uint64_t offset) {
  while (!bytes.empty()) {
    const auto done = check(pwrite(file.get(), bytes.data(), bytes.size(), static_cast<off_t>(offset)), "write a file");
    bytes = bytes.subspan(done);
    offset += done;
  }
}

void seal(const Descriptor& file) {
  check(fcntl(file.get(), F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL), "seal a file");
}

}  // namespace mayfly::core

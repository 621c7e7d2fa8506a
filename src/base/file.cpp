#include "base/file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include <system_error>

namespace mayfly::core {

std::vector<std::byte> read_file(const std::filesystem::path& path, std::string_view what, std::uint64_t most_size) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  if (file) return read_file(file, what, most_size);
  const int cause = errno;
  if (cause == EMFILE || cause == ENFILE) fail_system(formatted("open {}", what), cause);
  fail(Status::bad_image, "cannot open {}: {}", what, std::generic_category().message(cause));
}

std::vector<std::byte> read_file(const Descriptor& file, std::string_view what, std::uint64_t most_size) {
  const std::string reading = formatted("read {}", what);
  struct stat status{};
  check(fstat(file.get(), &status), reading);
  if (!S_ISREG(status.st_mode)) fail(Status::bad_image, "{} is not a regular file", what);
  if (std::cmp_greater(status.st_size, most_size))
    fail(Status::bad_image, "{} is larger than the limit of {}", what, size_text(most_size));

  std::vector<std::byte> bytes(status.st_size);
  for (std::size_t done = 0; done < bytes.size();) {
    const auto count = check(pread(file.get(), &bytes[done], bytes.size() - done, static_cast<off_t>(done)), reading);
    if (count == 0) bytes.resize(done);
    done += count;
  }
  return bytes;
}

}  // namespace mayfly::core

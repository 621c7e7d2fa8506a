#include "base/mapping.h"

#include <sys/mman.h>

#include <utility>

#include "base/failure.h"

namespace mayfly::core {
namespace {

constexpr int read_write = PROT_READ | PROT_WRITE;
constexpr int uncommitted = MAP_PRIVATE | MAP_NORESERVE;

void keep_sparse(std::span<std::byte> pages) {
  advise(pages, MADV_DONTDUMP);
  madvise(pages.data(), pages.size(), MADV_NOHUGEPAGE);  // fails only where there are no huge pages to refuse
}

}  // namespace

Mapping::Mapping(std::size_t size, int protection, int flags, int descriptor, const char* purpose) {
  void* first = mmap(nullptr, size, protection, flags, descriptor, 0);
  if (first == MAP_FAILED) {
    const int error = errno;
    fail_system(formatted("map {} of address space for {}", size_text(size), purpose), error);
  }
  bytes_ = {static_cast<std::byte*>(first), size};
}

Mapping::~Mapping() {
  // A child that did not inherit the range may have put something else there.
  if (!bytes_.empty() && (!only_in_ || only_in_->is_here())) munmap(bytes_.data(), bytes_.size());
}

void Mapping::swap(Mapping& other) noexcept {
  std::swap(bytes_, other.bytes_);
  std::swap(only_in_, other.only_in_);
}

Mapping Mapping::reserve(std::size_t size, const char* purpose) {
  Mapping mapping(size, read_write, uncommitted | MAP_ANONYMOUS, -1, purpose);
  mapping.keep_from_children();
  keep_sparse(mapping.bytes_);
  return mapping;
}

void Mapping::keep_from_children() {
  advise(bytes_, MADV_DONTFORK);
  only_in_.emplace();
}

void Mapping::replace(std::span<std::byte> pages, int descriptor, std::uint64_t file_offset) {
  const int flags = uncommitted | MAP_FIXED | (descriptor < 0 ? MAP_ANONYMOUS : 0);
  if (mmap(pages.data(), pages.size(), read_write, flags, descriptor, static_cast<off_t>(file_offset)) == MAP_FAILED)
    fail_system("map a snapshot");
  keep_from_children();
  keep_sparse(pages);
}

void advise(std::span<std::byte> pages, int advice) {
  check(madvise(pages.data(), pages.size(), advice), "change a guest's memory");
}

}  // namespace mayfly::core

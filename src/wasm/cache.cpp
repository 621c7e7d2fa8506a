// An entry is a compiled module, then its compiler's identity, then a checksum of the module.
//
// The hash in an entry's name only says where to look. A hit needs the same identity, and the same Wasm byte for byte
// as the module carries, so one who crafts a collision gains nothing. Entries appear whole, by rename. They are not
// synced, since the checksum finds one that a crash left short.
#include "wasm/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <memory>
#include <random>

#include "base/file.h"
#include "base/memory_file.h"
#include "wasm/compiler.h"
#include "wasm/module.h"

namespace mayfly::core::wasm {
namespace {

namespace fs = std::filesystem;

constexpr std::uint64_t default_size_in_mib = 1024;
constexpr std::size_t most_entries = 8192;                   // so that trimming stays quick
constexpr std::string_view entry_prefix = "mayfly-module-";  // the folder may hold others' files too

std::string_view variable(const char* name) {
  const char* value = secure_getenv(name);
  return value ? value : "";
}

fs::path chosen_folder() {
  if (const auto folder = variable("MAYFLY_CACHE"); !folder.empty()) return folder;
  if (const fs::path caches = variable("XDG_CACHE_HOME"); caches.is_absolute()) return caches / "mayfly";
  if (const fs::path home = variable("HOME"); home.is_absolute()) return home / ".cache/mayfly";
  return {};
}

std::uint64_t chosen_size() {
  const std::string_view text = variable("MAYFLY_CACHE_MIB");
  if (text.empty()) return default_size_in_mib << 20;
  std::uint32_t mib = 0;
  if (const auto [end, error] = std::from_chars(text.begin(), text.end(), mib);
      error != std::errc() || end != text.end())
    fail(Status::bad_argument, "MAYFLY_CACHE_MIB is '{}', which is not a number of MiB", printable(text));
  return std::uint64_t{mib} << 20;
}

Descriptor open_private_folder(const fs::path& path) {
  if (path.empty()) fail(Status::unavailable, "none of MAYFLY_CACHE, XDG_CACHE_HOME and HOME is set");
  fs::path partial;
  for (const fs::path& part : path) mkdir((partial /= part).c_str(), S_IRWXU);
  const std::string using_it = formatted("use {} as a cache", printable(path.native()));
  Descriptor folder(check(open(path.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC), using_it));
  struct stat status{};
  check(fstat(folder.get(), &status), using_it);
  if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)))
    fail(Status::unavailable, "cannot {}: other users can write there", using_it);
  check(faccessat(folder.get(), ".", W_OK, AT_EACCESS), using_it);
  return folder;
}

std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

std::size_t hash(std::string_view text) { return std::hash<std::string_view>()(text); }

std::string name_for(const Cache::Key& key) {
  return formatted("{}{:016x}{:016x}", entry_prefix, hash(as_text(key.wasm)), hash(key.compiler));
}

std::string trailer_for(const Cache::Key& key, std::span<const std::byte> compiled) {
  return formatted("{}{:016x}", key.compiler, hash(as_text(compiled)));
}

}  // namespace

Cache::Cache() : Cache(chosen_folder(), chosen_size()) {}

Cache::Cache(const fs::path& folder, std::uint64_t most_bytes) : most_bytes_(most_bytes) {
  const Result<> opened = guarded([&] { folder_ = open_private_folder(folder); });
  if (!opened) trouble_ = opened.error().message;
}

std::optional<std::vector<std::byte>> Cache::find(const Key& key) const try {
  const Descriptor file(openat(folder_.get(), name_for(key).c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  if (!file) return std::nullopt;
  std::vector<std::byte> entry = read_file(file, "an entry", most_bytes_);
  const std::size_t trailer_size = trailer_for(key, {}).size();
  if (entry.size() < trailer_size) return std::nullopt;

  const auto compiled = std::span(entry).first(entry.size() - trailer_size);
  if (!as_text(entry).ends_with(trailer_for(key, compiled))) return std::nullopt;
  if (as_text(source_in(ElfFile(compiled))) != as_text(key.wasm)) return std::nullopt;
  futimens(file.get(), nullptr);  // it was used now
  entry.resize(compiled.size());
  return entry;
} catch (const Failure&) {
  return std::nullopt;
}

void Cache::store(const Key& key, std::span<const std::byte> compiled) const {
  const std::string trailer = trailer_for(key, compiled);
  rlimit file_size{};  // past which Linux would end the host
  getrlimit(RLIMIT_FSIZE, &file_size);
  if (!folder_ || compiled.size() + trailer.size() > std::min(most_bytes_, file_size.rlim_cur)) return;

  const std::string name = name_for(key);
  const std::string draft = formatted("{}.{:x}", name, std::random_device()());
  const Descriptor file(openat(folder_.get(), draft.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600));
  if (!file) return;
  try {
    write_at(file, compiled, 0);
    write_at(file, std::as_bytes(std::span(trailer)), compiled.size());
    check(renameat(folder_.get(), draft.c_str(), folder_.get(), name.c_str()), "name an entry");
  } catch (const Failure&) {
    unlinkat(folder_.get(), draft.c_str(), 0);
  }
  trim();
}

/// Drafts count too, so those of processes that died go in their turn.
void Cache::trim() const {
  struct Entry {
    std::pair<time_t, long> last_use;
    std::uint64_t size;
    std::string name;
  };
  std::vector<Entry> entries;
  dirent** names = nullptr;
  const int count = scandirat(folder_.get(), ".", &names, nullptr, nullptr);
  const std::unique_ptr<dirent*[], void (*)(void*)> list(names, std::free);
  for (int i = 0; i < count; ++i) {
    const std::unique_ptr<dirent, void (*)(void*)> item(list[i], std::free);
    const char* name = item->d_name;
    if (struct stat status{}; std::string_view(name).starts_with(entry_prefix) &&
                              fstatat(folder_.get(), name, &status, AT_SYMLINK_NOFOLLOW) == 0)
      entries.push_back(
          {{status.st_mtim.tv_sec, status.st_mtim.tv_nsec}, static_cast<std::uint64_t>(status.st_size), name});
  }

  std::ranges::sort(entries, std::greater(), &Entry::last_use);
  std::uint64_t total = 0;
  for (std::size_t i = 0; i < entries.size(); ++i) {
    total += entries[i].size;
    if (total > most_bytes_ || i >= most_entries) unlinkat(folder_.get(), entries[i].name.c_str(), 0);
  }
}

}  // namespace mayfly::core::wasm

#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "syscall/open_file.h"

namespace mayfly::core::sys {

/// Where a relative path starts: a descriptor, or the working directory.
enum class Directory : int { working = AT_FDCWD };

/// A guest's descriptors. Their numbers have nothing to do with the host's.
class FileTable {
 public:
  struct Entry {
    std::shared_ptr<OpenFile> file;
    bool close_on_exec = false;
  };

  /// Holds the three standard streams.
  FileTable(std::size_t limit, OpenFile::Origin streams);

  /// Null unless `number` is open.
  OpenFile* find(int number) const;
  /// Throws EBADF unless `number` is open.
  Entry& at(int number);

  /// The lowest free number from `lowest` up. Throws EMFILE if there is none.
  int next_free(int lowest = 0) const;
  int add(Entry entry, int lowest = 0) { return put(next_free(lowest), std::move(entry)); }
  /// Adds what the guest has just opened. `flags` may hold O_CLOEXEC.
  int add(Descriptor descriptor, OpenFile::Manner manner, int flags);
  int put(int number, Entry entry);

  std::size_t limit() const { return limit_; }
  void set_limit(std::size_t limit) { limit_ = limit; }
  /// No number from here up is open.
  std::size_t size() const { return entries_.size(); }

  /// A copy for a snapshot. Fails if a descriptor is one that clones cannot each have.
  FileTable saved() const;
  /// A copy of such a copy, for a clone.
  FileTable cloned() const;

  void end_loans();

 private:
  template <class Copy>
  FileTable copied(Copy copy) const;

  std::vector<Entry> entries_;
  std::size_t limit_;
};

}  // namespace mayfly::core::sys

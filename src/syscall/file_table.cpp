#include "syscall/file_table.h"

#include <map>
#include <utility>

#include "base/failure.h"
#include "syscall/errors.h"

namespace mayfly::core::sys {

FileTable::FileTable(std::size_t limit, OpenFile::Origin streams) : limit_(limit) {
  for (const int number : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    entries_.push_back({std::make_shared<OpenFile>(streams, number)});
  }
}

OpenFile* FileTable::find(int number) const {
  return number >= 0 && std::cmp_less(number, entries_.size()) ? entries_[number].file.get() : nullptr;
}

FileTable::Entry& FileTable::at(int number) {
  require(find(number) != nullptr, EBADF);
  return entries_[number];
}

int FileTable::next_free(int lowest) const {
  while (find(lowest)) ++lowest;
  require(std::cmp_less(lowest, limit_), EMFILE);
  return lowest;
}

int FileTable::add(Descriptor descriptor, OpenFile::Manner manner, int flags) {
  return add({std::make_shared<OpenFile>(std::move(descriptor), manner, flags & ~O_CLOEXEC), (flags & O_CLOEXEC) != 0});
}

int FileTable::put(int number, Entry entry) {
  require(number >= 0 && std::cmp_less(number, limit_), EBADF);
  if (std::cmp_greater_equal(number, entries_.size())) entries_.resize(number + 1);
  entries_[number] = std::move(entry);
  return number;
}

template <class Copy>
FileTable FileTable::copied(Copy copy) const {
  FileTable table = *this;
  std::map<OpenFile*, std::shared_ptr<OpenFile>> copies;  // so that duplicates still share an offset
  for (std::size_t number = 0; number < entries_.size(); ++number) {
    std::shared_ptr<OpenFile>& file = table.entries_[number].file;
    if (!file) continue;
    std::shared_ptr<OpenFile>& made = copies[file.get()];
    if (!made) made = copy(*file, number);
    file = made;
  }
  return table;
}

FileTable FileTable::saved() const {
  return copied([](OpenFile& file, std::size_t number) {
    if (auto copy = file.saved()) return copy;
    fail(Status::bad_argument,
         "cannot snapshot a guest that has descriptor {} open: clones can share only files opened for reading", number);
  });
}

FileTable FileTable::cloned() const {
  return copied([](const OpenFile& file, std::size_t) { return file.cloned(); });
}

void FileTable::end_loans() {
  for (Entry& entry : entries_) {
    if (!entry.file) continue;
    entry.file->end_loan();
    if (entry.file->origin() == OpenFile::Origin::lent) entry = {};
  }
}

}  // namespace mayfly::core::sys

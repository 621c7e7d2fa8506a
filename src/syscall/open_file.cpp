#include "syscall/open_file.h"

#include <linux/major.h>
#include <sys/epoll.h>
#include <sys/sysmacros.h>

#include <algorithm>

#include "base/failure.h"
#include "syscall/errors.h"

namespace mayfly::core::sys {
namespace {

Descriptor reopen(int host_descriptor, int flags) {
  const int kept = flags & (O_ACCMODE | O_PATH);
  return Descriptor(open(path_to(host_descriptor).c_str(), kept | O_NONBLOCK | O_NOCTTY | O_CLOEXEC));
}

bool is_device(const struct stat& status, unsigned driver) {
  return S_ISCHR(status.st_mode) && major(status.st_rdev) == driver;
}

bool is_stored(const struct stat& status) {
  return S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISBLK(status.st_mode) || is_device(status, MEM_MAJOR);
}

}  // namespace

std::string path_to(int host_descriptor) { return "/proc/thread-self/fd/" + std::to_string(host_descriptor); }

struct stat status_of(int host_descriptor) {
  struct stat status{};
  must(fstat(host_descriptor, &status));
  return status;
}

OpenFile::OpenFile(Descriptor descriptor, Manner manner, int flags)
    : origin_(Origin::opened), manner_(manner), flags_(flags) {
  own(std::move(descriptor));
}

OpenFile::OpenFile(Origin origin, int host_descriptor) : origin_(origin), borrowed_(host_descriptor) {
  if (origin == Origin::withheld) flags_ = host_descriptor == STDIN_FILENO ? O_RDONLY : O_WRONLY;
}

OpenFile::~OpenFile() { end_loan(); }

int OpenFile::host() {
  prepare();
  return host_;
}

OpenFile::Manner OpenFile::manner() {
  prepare();
  return manner_;
}

int OpenFile::flags() {
  prepare();
  return (flags_ & ~O_NONBLOCK) | chosen_blocking_.value_or(flags_ & O_NONBLOCK);
}

void OpenFile::set_flags(int flags) {
  prepare();
  if ((flags ^ flags_) & O_APPEND) {
    if (is_borrowed()) forbid("changing the flags of one of the host's descriptors");
    must(fcntl(host_, F_SETFL, (flags & O_APPEND) | O_NONBLOCK));
    flags_ ^= O_APPEND;
  }
  chosen_blocking_ = flags & O_NONBLOCK;
}

void OpenFile::own(Descriptor descriptor) {
  owned_ = std::make_shared<Owned>(Owned{std::move(descriptor), Charge({.descriptors = 1})});
  host_ = owned_->descriptor.get();
}

void OpenFile::prepare() {
  if (host_ >= 0 || origin_ == Origin::withheld) return;
  if (is_borrowed()) {
    prepare_borrowed();
    return;
  }
  Descriptor again = reopen(owned_->descriptor.get(), flags_);
  must(again.get());
  if (saved_offset_ > 0) must(lseek(again.get(), saved_offset_, SEEK_SET));
  own(std::move(again));
}

void OpenFile::prepare_borrowed() {
  // If the host has closed a standard stream, the number may now be that of a private descriptor.
  if (origin_ == Origin::standard) require(fcntl(borrowed_, F_GETFD) == 0, EBADF);
  const struct stat status = status_of(borrowed_);
  flags_ = must(fcntl(borrowed_, F_GETFL));
  host_ = borrowed_;
  manner_ = Manner::polled;
  if (is_stored(status)) manner_ = Manner::stored;
  if (S_ISSOCK(status.st_mode)) manner_ = Manner::socket;
  if (!S_ISFIFO(status.st_mode) && !is_device(status, UNIX98_PTY_SLAVE_MAJOR)) return;
  // Opening a pipe or a terminal again gives flags of our own. That fails if another user made it.
  if (Descriptor again = reopen(borrowed_, flags_)) {
    own(std::move(again));
    manner_ = Manner::stream;
  }
}

std::shared_ptr<OpenFile> OpenFile::saved() {
  if (origin_ == Origin::lent) return nullptr;
  if (is_borrowed() || host_ < 0) return cloned();
  if (manner_ != Manner::stored || (flags_ & O_ACCMODE) != O_RDONLY) return nullptr;
  auto copy = cloned();
  // Opened again, or the snapshot would keep the guest's locks after the guest has closed the file.
  Descriptor again = reopen(host_, flags_);
  check(again.get(), "open one of the guest's files again, for its snapshot");
  copy->own(std::move(again));
  copy->host_ = -1;
  copy->saved_offset_ = lseek(host_, 0, SEEK_CUR);
  return copy;
}

std::shared_ptr<OpenFile> OpenFile::cloned() const {
  auto copy = std::make_shared<OpenFile>(is_borrowed() ? origin_ : Origin::restored, borrowed_);
  copy->chosen_blocking_ = chosen_blocking_;
  if (is_borrowed()) return copy;
  copy->flags_ = flags_;
  copy->saved_offset_ = saved_offset_;
  copy->owned_ = owned_;
  return copy;
}

void OpenFile::watched_by(OpenFile& epoll) {
  if (!is_borrowed()) return;
  std::erase_if(watchers_, [&](const auto& watcher) { return watcher.expired() || watcher.lock().get() == &epoll; });
  watchers_.push_back(epoll.weak_from_this());
}

void OpenFile::end_loan() {
  if (!is_borrowed()) return;
  for (const auto& watcher : std::exchange(watchers_, {})) {
    if (const auto epoll = watcher.lock()) epoll_ctl(epoll->host_, EPOLL_CTL_DEL, host_, nullptr);
  }
  host_ = -1;
  owned_.reset();
}

}  // namespace mayfly::core::sys

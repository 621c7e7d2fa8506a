#pragma once

#include <fcntl.h>
#include <sys/stat.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/budget.h"
#include "base/descriptor.h"

namespace mayfly::core::sys {

/// A name for one of the host's descriptors, under which a syscall that takes a path reaches the very same file.
std::string path_to(int host_descriptor);

struct stat status_of(int host_descriptor);

/// What Linux calls an open file description. Duplicates of a guest's descriptor share one.
class OpenFile : public std::enable_shared_from_this<OpenFile> {
 public:
  enum class Origin : std::uint8_t {
    opened,    // by the guest
    restored,  // from a snapshot; it is opened again on first use, for an offset of its own
    standard,  // the host's descriptor 0, 1 or 2
    withheld,  // the same, for a guest that lacks the `stdio` rule
    lent,
  };

  /// How to read and write without blocking.
  enum class Manner : std::uint8_t {
    stored,  // a file, a directory or a device that is always ready
    socket,  // with MSG_DONTWAIT
    stream,  // the host's descriptor has O_NONBLOCK
    polled,  // poll first, then move a little: O_NONBLOCK is missing, or would not be enough
  };

  /// Takes a descriptor that has O_NONBLOCK. `flags` are as the guest asked for them.
  OpenFile(Descriptor descriptor, Manner manner, int flags);
  /// Uses a descriptor that stays the host's.
  OpenFile(Origin origin, int host_descriptor);
  ~OpenFile();

  /// The descriptor for the host's syscalls. It is -1 while withheld, so that they fail.
  int host();
  Manner manner();
  /// As F_GETFL gives them. The guest's O_NONBLOCK is kept here alone.
  int flags();
  void set_flags(int flags);
  bool blocks() { return (flags() & O_NONBLOCK) == 0; }

  Origin origin() const { return origin_; }
  bool is_borrowed() const { return origin_ >= Origin::standard; }

  /// A copy for a snapshot, or null if clones could not each have their own.
  std::shared_ptr<OpenFile> saved();
  /// A copy of such a copy, for a clone.
  std::shared_ptr<OpenFile> cloned() const;

  /// Notes an epoll instance that must forget a borrowed descriptor when the loan ends.
  void watched_by(OpenFile& epoll);
  /// Forgets all about a borrowed descriptor, which the host may now close or replace.
  void end_loan();

  /// Whether the policy has allowed this socket an address.
  bool bound = false;

 private:
  struct Owned {
    Descriptor descriptor;
    Charge charge;
  };

  void own(Descriptor descriptor);
  void prepare();
  void prepare_borrowed();

  Origin origin_;
  Manner manner_ = Manner::stored;
  int flags_ = 0;
  std::optional<int> chosen_blocking_;  // O_NONBLOCK or 0, once the guest has set it
  int host_ = -1;                       // until prepared
  int borrowed_ = -1;
  off_t saved_offset_ = 0;
  std::shared_ptr<const Owned> owned_;
  std::vector<std::weak_ptr<OpenFile>> watchers_;
};

}  // namespace mayfly::core::sys

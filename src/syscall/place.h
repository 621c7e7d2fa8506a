// How a path is confined.
//
// Its links and dots are first resolved as text, to find the real path and the rule that covers it. That step is
// trusted for nothing, since any part of the path may be swapped for a link meanwhile. The kernel then opens the real
// path with openat2, beneath the rule's directory and through no link at all, so a swap can only make it fail.
// What comes back is an O_PATH descriptor, which opens no device. Handlers look at it, and then act on that very file.
#pragma once

#include <optional>
#include <string>

#include "base/descriptor.h"
#include "syscall/paths.h"
#include "syscall/request.h"

namespace mayfly::core::sys {

/// A name in a directory, as mkdirat and its kind take it.
struct DirectoryEntry {
  Descriptor directory;
  std::string name;
};

/// Where a guest's path leads. Nothing there can be reached until `authorize` has returned.
class Place {
 public:
  Place(Request& request, Directory start, const std::string& path, LastLink last);

  /// Throws a Denial unless the policy gives this right here.
  Place& authorize(Right right);
  /// With the right that the syscall's row names.
  Place& authorize() { return authorize(request_.right()); }
  /// For the few files that need no rule.
  Place& exempt();

  const std::string& path() const { return real_; }

  /// The type of what is there, or 0. It needs no right, so it may only choose which right to ask for.
  mode_t type();

  /// The file, or an empty Descriptor and errno.
  Descriptor find();
  Descriptor file();
  DirectoryEntry entry() const;

 private:
  struct Sighting {
    Descriptor file;
    int error;  // if there is none
  };

  Descriptor open_confined(const std::string& real_path, int flags) const;
  Sighting& look();
  bool find_as_written(const std::string& start, const std::string& path);
  bool leads_into_view() const;
  std::string resolve(std::string start, const std::string& path, LastLink last) const;

  Request& request_;
  std::string real_;
  std::string root_;                  // what the kernel confines lookups to
  std::optional<Sighting> sighting_;  // kept from an earlier look
  LastLink last_;
  bool ends_in_dot_;
  bool ends_in_slash_;
  bool authorized_ = false;
};

/// The real path of an open file, as it is now.
std::string path_of(int host_descriptor);

/// What a syscall with a directory, a path and AT_ flags acts on, with the right that its row names.
Descriptor file_at(Request& request, Directory start, const std::string& path, std::uint32_t flags);

}  // namespace mayfly::core::sys

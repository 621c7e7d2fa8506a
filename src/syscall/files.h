// What the handlers that make or change files have in common.
#pragma once

#include <sys/stat.h>

#include "syscall/row.h"

namespace mayfly::core::sys {

inline constexpr mode_t privilege_bits = S_ISUID | S_ISGID;

inline bool is_device(mode_t mode) { return S_ISCHR(mode) || S_ISBLK(mode); }

/// The permissions for a file that the guest creates. An empty file fills a disk too, so each counts as a block.
inline mode_t admit_new_file(Request& request, Mode mode) {
  constexpr std::uint64_t block_size = 4096;
  request.charge(block_size);
  return static_cast<mode_t>(mode) & (ACCESSPERMS | S_ISVTX) & ~request.process.umask;
}

/// When root writes to such a program, Linux lets it keep its privilege.
inline void forbid_privileged(mode_t mode) {
  if (!S_ISDIR(mode) && (mode & privilege_bits)) forbid("making or changing a set-user-ID or set-group-ID file", EPERM);
}

}  // namespace mayfly::core::sys

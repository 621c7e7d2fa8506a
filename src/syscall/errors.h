// The two ways in which a syscall is cut short without ending the call.
#pragma once

#include <cerrno>
#include <cstdint>
#include <exception>
#include <string>
#include <utility>

namespace mayfly::core::sys {

/// What a syscall gives the guest: a value, or -errno.
using Reply = std::int64_t;

/// The syscall fails as it would on Linux.
struct Errno : std::exception {
  explicit Errno(int error_number) : number(error_number) {}
  int number;
};

/// The policy does not allow the syscall.
struct Denial : std::exception {
  explicit Denial(std::string why, int error_number = 0) : reason(std::move(why)), number(error_number) {}
  std::string reason;
  int number;  // if not zero, more fitting than the policy's own error number
};

inline void require(bool condition, int error_number) {
  if (!condition) throw Errno(error_number);
}

/// Denies what no rule can allow.
[[noreturn]] inline void forbid(const std::string& what, int error_number = 0) {
  throw Denial("no rule allows " + what, error_number);
}

/// The result of one of the host's syscalls, for the guest.
inline Reply reply(std::int64_t result) { return result < 0 ? -errno : result; }

/// The result of one of the host's syscalls, whose failure is also the guest's.
template <class T>
T must(T result) {
  if (result < 0) throw Errno(errno);
  return result;
}

}  // namespace mayfly::core::sys

#pragma once

#include <any>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <mayfly/status.h>

namespace mayfly {

/// A syscall that a guest is making. It is valid until the callback that received it returns.
class MAYFLY_API SyscallRequest {
 public:
  /// As Linux names it, or empty if Linux has no such number.
  virtual std::string_view name() const = 0;
  virtual const std::array<std::uint64_t, 6>& arguments() const = 0;
  /// The argument at `index`, if it is a path: the very copy that the syscall will use. Links are not yet resolved.
  virtual std::string_view path(std::size_t index) const = 0;
  /// The syscall with its arguments, safe to print.
  virtual std::string text() const = 0;
  /// From CallOptions.
  virtual const std::any& context() const = 0;

  /// These give false, and copy nothing, if the guest could not itself use that memory.
  [[nodiscard]] virtual bool read(std::uint64_t address, std::span<std::byte> into) const = 0;
  [[nodiscard]] virtual bool write(std::uint64_t address, std::span<const std::byte> bytes) const = 0;

 protected:
  ~SyscallRequest() = default;
};

/// What became of a syscall.
struct SyscallOutcome {
  std::optional<std::int64_t> result;  ///< as Linux gives it, with an error as -errno; nothing if the call ended
  std::string denial;                  ///< if it was denied: the rule that would allow it, or why none can, in words
};

/// What a guest may do beyond its own memory, clocks and random bytes. By default, nothing.
///
/// The callbacks run on the caller's thread, so on many threads at once. One that throws fails the call with
/// Status::host_error.
struct Policy {
  /// Each is `stdio`, `read:PATH`, `write:PATH`, `connect:HOST:PORT`, `listen:HOST:PORT`, `spawn`, `syscall:NAME` or
  /// `all`. A count may come first, as in `once:read:PATH` or `3x:read:PATH`. A bad rule fails the guest's start.
  std::vector<std::string> allow;

  /// If not zero, a denied syscall fails with this error number, and the guest carries on.
  int denial_errno = 0;

  std::size_t max_descriptors = 256;          ///< open at once
  std::uint64_t max_written_bytes = 1 << 30;  ///< to files, sockets and streams, in each call

  /// Sees each syscall first. A result, or -errno, goes to the guest in place of the real syscall's.
  std::function<std::optional<std::int64_t>(const SyscallRequest&)> emulate;

  /// Asked about a syscall that no rule allows but `rule` would. True allows it this once.
  std::function<bool(const SyscallRequest&, std::string_view rule)> decide;

  /// Sees each syscall last.
  std::function<void(const SyscallRequest&, const SyscallOutcome&)> trace;
};

}  // namespace mayfly

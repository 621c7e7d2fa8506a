#pragma once

#include <cstdint>
#include <expected>
#include <optional>
#include <string>
#include <vector>

#include <mayfly/status.h>

namespace mayfly {

/// How a call ended. <mayfly/status.h> says what each value means.
enum class Status {
  ok = VIRTINE_OK,
  fault = VIRTINE_FAULT,
  timeout = VIRTINE_TIMEOUT,
  denied = VIRTINE_DENIED,
  exited = VIRTINE_EXITED,
  out_of_memory = VIRTINE_OUT_OF_MEMORY,
  cancelled = VIRTINE_CANCELLED,
  busy = VIRTINE_BUSY,
  host_error = VIRTINE_HOST_ERROR,
  bad_argument = VIRTINE_BAD_ARGUMENT,
  bad_result = VIRTINE_BAD_RESULT,
  bad_image = VIRTINE_BAD_IMAGE,
  state_lost = VIRTINE_STATE_LOST,
  unavailable = VIRTINE_UNAVAILABLE,
  system_error = VIRTINE_SYSTEM_ERROR,
};

enum class FaultKind {
  null_access,
  bad_access,
  stack_overflow,
  bad_instruction,
  division_by_zero,
  floating_point,
  breakpoint,
  abort,
  trap,      ///< one of Wasm's that is none of the above
  killed,    ///< by a signal that the guest sent itself, or from outside
  protocol,  ///< the guest misused the gate or the mailbox
};

struct Fault {
  FaultKind kind;
  std::uint64_t address = 0;  ///< the memory that was accessed, or else the instruction
};

/// A place in the guest's code. The names are empty where the image has no symbols or no line table.
struct Frame {
  std::uint64_t address = 0;
  std::string function;
  std::string file;
  int line = 0;
};

struct Error {
  Status status;
  std::string message;           ///< the cause, the place and the guest's output, ready to print
  std::optional<Fault> fault;    ///< if the guest crashed
  std::vector<Frame> backtrace;  ///< where the guest was, innermost first
  int exit_code = 0;             ///< with Status::exited
  int signal = 0;                ///< the signal that Linux would have ended the guest with, if any
};

template <class T = void>
using Result = std::expected<T, Error>;

}  // namespace mayfly

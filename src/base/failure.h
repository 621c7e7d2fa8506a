// Inside the library a failure is an exception. `guarded` turns it into a value at each public entry point.
#pragma once

#include <cerrno>
#include <exception>
#include <string_view>
#include <type_traits>
#include <utility>

#include <mayfly/error.hpp>

#include "base/text.h"

namespace mayfly::core {

struct Failure : std::exception {
  explicit Failure(Error cause) : error(std::move(cause)) {}
  const char* what() const noexcept override { return error.message.c_str(); }
  bool lacks_descriptors() const { return error_number == EMFILE || error_number == ENFILE; }
  /// Of the host's descriptors, memory or processes, which may pass.
  bool is_shortage() const { return lacks_descriptors() || error_number == ENOMEM || error_number == EAGAIN; }

  Error error;
  int error_number = 0;  // of the host's syscall that failed, if one did
};

template <class... Arguments>
[[noreturn, gnu::cold]] void fail(Status status, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  throw Failure({status, formatted(format, std::forward<Arguments>(arguments)...)});
}

/// Fails with "cannot <operation>: <reason>".
[[noreturn]] void fail_system(std::string_view operation, int error_number = errno);

/// Passes a syscall's result through, unless it is negative.
template <class T>
T check(T result, std::string_view operation) {
  if (result < 0) fail_system(operation);
  return result;
}

/// The exception being handled, as a value.
Error current_error();

template <class Body>
auto guarded(Body body) -> Result<std::invoke_result_t<Body>> {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<Body>>) {
      body();
      return {};
    } else {
      return body();
    }
  } catch (const std::exception&) {
    return std::unexpected(current_error());
  }
}

}  // namespace mayfly::core

// What tests of the library share: starting a guest, and looking at a result.
#pragma once

#include <string>
#include <utility>

#include <catch2/catch.hpp>
#include <mayfly/mayfly.hpp>

namespace mayfly::test {

inline constexpr bool is_sanitized = sizeof(MAYFLY_SANITIZE) > 1;

inline std::filesystem::path guest_path(const std::string& name) { return MAYFLY_BUILD_DIR "/guests/" + name; }

/// The value, or a failed test with the error's message.
template <class T>
T value_of(Result<T> result) {
  if (!result) FAIL(result.error().message);
  if constexpr (!std::is_void_v<T>) return std::move(result).value();
}

/// The error, which must have this status and hold this text.
template <class T>
Error error_of(const Result<T>& result, Status status, const std::string& text = "") {
  REQUIRE_FALSE(result.has_value());
  CHECK_THAT(result.error().message, Catch::Contains(text));
  INFO(result.error().message);
  CHECK(result.error().status == status);
  return result.error();
}

inline Snapshot start(const std::string& guest, Options options = {}) {
  return value_of(value_of(Image::load(guest_path(guest))).start(std::move(options)));
}

/// How much one counter rose while `work` ran.
template <class Work>
std::uint64_t rise_of(std::uint64_t Counters::* counter, Work work) {
  const std::uint64_t before = counters().*counter;
  work();
  return counters().*counter - before;
}

}  // namespace mayfly::test

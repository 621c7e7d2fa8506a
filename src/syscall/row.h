// Makes a row from a handler. The types of the handler's parameters are the kinds of the syscall's arguments.
#pragma once

#include <sys/syscall.h>

#include <array>
#include <concepts>
#include <tuple>
#include <utility>

#include "syscall/request.h"
#include "syscall/table.h"

namespace mayfly::core::sys {

using Offset = std::int64_t;
using Size = std::uint64_t;
using Flags = std::uint32_t;
using Path = const std::string&;

/// Permission bits.
enum class Mode : std::uint16_t {};

// Kind's values, in its order.
using KindTypes = std::tuple<int, Offset, Size, Flags, Mode, GuestAddress, OpenFile&, Directory, Path>;

template <class T, std::size_t index = 0>
consteval Kind kind_of() {
  if constexpr (std::same_as<T, std::tuple_element_t<index, KindTypes>>) {
    return static_cast<Kind>(index);
  } else {
    return kind_of<T, index + 1>();
  }
}

template <class T>
T argument(Request& request, std::size_t index) {
  if constexpr (kind_of<T>() == Kind::path) {
    return request.copied_path(index);
  } else if constexpr (kind_of<T>() == Kind::descriptor) {
    return *request.process.files.at(argument<int>(request, index)).file;
  } else {
    return static_cast<T>(request.arguments()[index]);
  }
}

template <auto handler>
struct Marshal;

template <class... Parameters, Reply (*handler)(Request&, Parameters...)>
struct Marshal<handler> {
  static constexpr std::array<Kind, sizeof...(Parameters)> kinds{kind_of<Parameters>()...};

  static Reply call(Request& request) {
    return [&]<std::size_t... index>(std::index_sequence<index...>) {
      return handler(request, argument<Parameters>(request, index)...);
    }(std::index_sequence_for<Parameters...>());
  }
};

template <auto handler>
consteval Row row(std::uint64_t number, Right right = Right::none, std::string_view note = "") {
  return {number, right, Marshal<handler>::kinds, Marshal<handler>::call, note};
}

template <auto handler>
struct WithoutDirectory;

template <class... Parameters, Reply (*handler)(Request&, Directory, Parameters...)>
struct WithoutDirectory<handler> {
  static Reply call(Request& request, Parameters... rest) { return handler(request, Directory::working, rest...); }
};

/// Makes the handler of mkdir from that of mkdirat, and so on.
template <auto handler>
inline constexpr auto here = WithoutDirectory<handler>::call;

/// The handler of a syscall that has nothing to do.
template <Reply result, class... Ignored>
Reply always(Request&, Ignored...) {
  return result;
}

}  // namespace mayfly::core::sys

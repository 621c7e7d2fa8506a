// How C++ types map to the values that cross into and out of a guest. Programs need not name anything here.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include <mayfly/abi.h>

namespace mayfly::detail {

/// A value that is borrowed for the length of a call.
using Argument = std::variant<bool, std::int64_t, std::uint64_t, double, std::nullptr_t, std::string_view,
                              std::span<const std::byte>, std::span<std::byte>>;

/// A value that was copied out of a guest, or that a host function returned.
using Value =
    std::variant<std::monostate, bool, std::int64_t, std::uint64_t, double, std::string, std::vector<std::byte>>;

template <class T>
concept Text = std::convertible_to<const T&, std::string_view> || std::is_null_pointer_v<T>;

template <class T>
concept ByteRange = std::ranges::contiguous_range<T> && std::ranges::sized_range<T> && !Text<T> &&
                    sizeof(std::ranges::range_value_t<T>) == 1;

/// Only a span of mutable bytes is copied back, so a call never changes a container by surprise.
template <class T>
concept MutableSpan = ByteRange<T> && std::same_as<T, std::span<typename T::element_type, T::extent>> &&
                      !std::is_const_v<typename T::element_type>;

template <class T>
using Widened =
    std::conditional_t<std::same_as<T, bool>, bool,
                       std::conditional_t<std::floating_point<T>, double,
                                          std::conditional_t<std::signed_integral<T>, std::int64_t, std::uint64_t>>>;

template <class T>
consteval mayfly_type type_of() {
  if constexpr (std::is_void_v<T>) {
    return MAYFLY_TYPE_VOID;
  } else if constexpr (std::same_as<T, bool>) {
    return MAYFLY_TYPE_BOOL;
  } else if constexpr (std::integral<T>) {
    constexpr int narrowest = std::signed_integral<T> ? MAYFLY_TYPE_INT8 : MAYFLY_TYPE_UINT8;
    return static_cast<mayfly_type>(narrowest + std::countr_zero(sizeof(T)));
  } else if constexpr (std::same_as<T, float>) {
    return MAYFLY_TYPE_FLOAT;
  } else if constexpr (std::same_as<T, double>) {
    return MAYFLY_TYPE_DOUBLE;
  } else if constexpr (Text<T>) {
    return MAYFLY_TYPE_STRING;
  } else {
    static_assert(ByteRange<T>, "only integers, float, double, bool, strings and ranges of bytes cross into a guest");
    return MutableSpan<T> ? MAYFLY_TYPE_BUFFER : MAYFLY_TYPE_BYTES;
  }
}

template <class T>
Argument to_argument(const T& value) {
  constexpr mayfly_type type = type_of<T>();
  if constexpr (type == MAYFLY_TYPE_BUFFER) {
    return std::span<std::byte>(std::as_writable_bytes(value));
  } else if constexpr (type == MAYFLY_TYPE_BYTES) {
    return std::span<const std::byte>(std::as_bytes(std::span(value)));
  } else if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    const char* text = value;
    return text ? Argument(std::string_view(text)) : Argument(nullptr);
  } else if constexpr (type == MAYFLY_TYPE_STRING) {
    return std::string_view(value);
  } else {
    return static_cast<Widened<T>>(value);
  }
}

template <class T>
Value to_value(const T& value) {
  if constexpr (Text<T>) {
    return std::string(std::get<std::string_view>(to_argument(value)));
  } else if constexpr (ByteRange<T>) {
    auto bytes = std::as_bytes(std::span(value));
    return std::vector<std::byte>(bytes.begin(), bytes.end());
  } else {
    return static_cast<Widened<T>>(value);
  }
}

/// A view of `value` if T is a view, and otherwise its contents, moved where they can be.
template <class T>
T from_value(Value& value) {
  if constexpr (std::same_as<T, std::string> || std::same_as<T, std::vector<std::byte>>) {
    return std::move(std::get<T>(value));
  } else if constexpr (Text<T>) {
    return std::get<std::string>(value).c_str();  // NOLINT(readability-redundant-string-cstr): T may be a pointer
  } else if constexpr (ByteRange<T>) {
    auto& bytes = std::get<std::vector<std::byte>>(value);
    auto* first = reinterpret_cast<std::ranges::range_value_t<T>*>(bytes.data());
    return T(first, first + bytes.size());
  } else if constexpr (!std::is_void_v<T>) {
    return static_cast<T>(std::get<Widened<T>>(value));
  }
}

}  // namespace mayfly::detail

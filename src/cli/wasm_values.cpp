#include "cli/wasm_values.h"

#include <bit>
#include <charconv>

#include "base/text.h"

namespace mayfly::cli {
namespace {

using core::formatted;
using wasm::Type;
using wasm::Value;

template <class T>
std::optional<T> whole_number(std::string_view text, auto... base) {
  T number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, base...);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

template <class Bits>
std::optional<Value> from_bits(Type type, auto number) {
  return number ? std::optional(Value{type, {std::bit_cast<Bits>(*number)}}) : std::nullopt;
}

template <class Bits>
std::optional<Value> integer(Type type, std::string_view text) {
  if (text.starts_with('-')) return from_bits<Bits>(type, whole_number<std::make_signed_t<Bits>>(text));
  return from_bits<Bits>(type,
                         text.starts_with("0x") ? whole_number<Bits>(text.substr(2), 16) : whole_number<Bits>(text));
}

std::optional<Value> vector(std::string_view text) {
  constexpr std::size_t word_digits = 16;
  if (!text.starts_with("0x") || text.size() == 2 || text.size() > 2 + 2 * word_digits) return std::nullopt;
  const std::string digits = formatted("{:0>32}", text.substr(2));
  const auto high = whole_number<std::uint64_t>(digits.substr(0, word_digits), 16);
  const auto low = whole_number<std::uint64_t>(digits.substr(word_digits), 16);
  return high && low ? std::optional(Value{Type::v128, {*low, *high}}) : std::nullopt;
}

}  // namespace

std::optional<Value> parse_value(Type type, std::string_view text) {
  switch (type) {
    case Type::i32:
      return integer<std::uint32_t>(type, text);
    case Type::i64:
      return integer<std::uint64_t>(type, text);
    case Type::f32:
      return from_bits<std::uint32_t>(type, whole_number<float>(text));
    case Type::f64:
      return from_bits<std::uint64_t>(type, whole_number<double>(text));
    case Type::v128:
      return vector(text);
    default:
      return text == "null" ? std::optional(Value{type}) : std::nullopt;
  }
}

std::string value_text(const Value& value) {
  const auto [low, high] = value.bits;
  switch (value.type) {
    case Type::i32:
      return std::to_string(static_cast<std::int32_t>(low));
    case Type::i64:
      return std::to_string(static_cast<std::int64_t>(low));
    case Type::f32:
      return formatted("{}", std::bit_cast<float>(static_cast<std::uint32_t>(low)));
    case Type::f64:
      return formatted("{}", std::bit_cast<double>(low));
    case Type::v128:
      return formatted("0x{:016x}{:016x}", high, low);
    default:
      return low == 0 ? "null" : "reference";
  }
}

}  // namespace mayfly::cli

#include "values.h"

#include <stdexcept>

#include "wasm/module.h"

namespace mayfly::test::spec {
namespace {

using wasm::Type;

Type type_of(const Json& value) {
  for (const Type type : {Type::i32, Type::i64, Type::f32, Type::f64, Type::v128, Type::funcref, Type::externref})
    if (value.at("type") == core::wasm::type_name(type)) return type;
  throw std::invalid_argument("unknown type in " + value.dump());
}

/// A scalar is one lane.
struct Lanes {
  explicit Lanes(const Json& value) : type(type_of(value)) {
    if (type == Type::v128) {
      texts = value.at("value");
      width = 128 / texts.size();
    } else {
      texts = {value.at("value").get<std::string>()};
      width = type == Type::i32 || type == Type::f32 ? 32 : 64;
    }
  }

  std::uint64_t bits(std::size_t lane) const {
    if (texts[lane] == "null") return 0;
    return std::stoull(texts[lane]) + (type == Type::externref ? 1 : 0);  // a script's reference 0 is not null
  }

  bool admits(std::size_t lane, std::uint64_t actual) const {
    const std::uint64_t quiet_nan = width == 32 ? 0x7fc00000 : 0x7ff8000000000000;
    const std::uint64_t sign = std::uint64_t{1} << (width - 1);
    if (texts[lane] == "nan:canonical") return (actual & ~sign) == quiet_nan;
    if (texts[lane] == "nan:arithmetic") return (actual & quiet_nan) == quiet_nan;
    if (type == Type::funcref && texts[lane] != "null") return actual != 0;
    return actual == bits(lane);
  }

  Type type;
  std::vector<std::string> texts;
  std::size_t width;
};

}  // namespace

wasm::Value value_from(const Json& given) {
  const Lanes lanes(given);
  wasm::Value value{lanes.type};
  for (std::size_t i = 0; i < lanes.texts.size(); ++i)
    value.bits.at(i * lanes.width / 64) |= lanes.bits(i) << (i * lanes.width % 64);
  return value;
}

bool matches(const wasm::Value& value, const Json& expected) {
  const Lanes lanes(expected);
  for (std::size_t i = 0; i < lanes.texts.size(); ++i) {
    const std::uint64_t word = value.bits.at(i * lanes.width / 64) >> (i * lanes.width % 64);
    if (!lanes.admits(i, word & UINT64_MAX >> (64 - lanes.width))) return false;
  }
  return value.type == lanes.type;
}

}  // namespace mayfly::test::spec

#include "wasm/values.h"

#include <algorithm>
#include <utility>

#include "call/typed_call.h"

namespace mayfly::core::wasm {
namespace {

/// Wasm's integers have no sign, so either sign will do.
std::optional<Type> type_for(mayfly_type type) {
  switch (type) {
    case MAYFLY_TYPE_INT32:
    case MAYFLY_TYPE_UINT32:
      return Type::i32;
    case MAYFLY_TYPE_INT64:
    case MAYFLY_TYPE_UINT64:
      return Type::i64;
    case MAYFLY_TYPE_FLOAT:
      return Type::f32;
    case MAYFLY_TYPE_DOUBLE:
      return Type::f64;
    default:
      return std::nullopt;
  }
}

bool gives(const Signature& signature, mayfly_type result) {
  if (result == MAYFLY_TYPE_VOID) return signature.results.empty();
  return signature.results.size() == 1 && signature.results[0] == type_for(result);
}

template <class T>
std::optional<std::uint64_t> bits_for(Type type, const T& argument) {
  if constexpr (std::integral<T>) {
    const auto number = +argument;
    if (type == Type::i64) return static_cast<std::uint64_t>(number);
    if (type == Type::i32 && (std::in_range<std::int32_t>(number) || std::in_range<std::uint32_t>(number)))
      return static_cast<std::uint32_t>(number);
  } else if constexpr (std::floating_point<T>) {
    if (type == Type::f32 || type == Type::f64)
      return to_word(type == Type::f32 ? MAYFLY_TYPE_FLOAT : MAYFLY_TYPE_DOUBLE, argument);
  }
  return std::nullopt;
}

[[noreturn]] void refuse(std::string_view name, const Signature& signature, std::string_view problem) {
  fail(Status::bad_argument, "wrong signature: {} is {}, but {}", printable(name), signature_text(signature), problem);
}

void check_count(std::string_view name, const Signature& signature, std::size_t count) {
  if (count != signature.parameters.size())
    refuse(name, signature, formatted("the caller gave {} argument{}", count, count == 1 ? "" : "s"));
}

}  // namespace

std::optional<Signature> signature_of(const HostFunction& function) {
  const std::span<const mayfly_type> types = function.types();
  Signature signature;
  for (std::size_t i = types[0] == MAYFLY_TYPE_VOID ? 1 : 0; i < types.size(); ++i) {
    const std::optional<Type> type = type_for(types[i]);
    if (!type) return std::nullopt;
    (i == 0 ? signature.results : signature.parameters).push_back(*type);
  }
  return signature;
}

void check_arguments(std::string_view name, const Signature& signature, std::span<const Value> arguments) {
  check_count(name, signature, arguments.size());
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    if (arguments[i].type != signature.parameters[i])
      refuse(name, signature, formatted("argument {} has another type", i + 1));
    // The tenant would call whatever a made-up one pointed at.
    if (arguments[i].type == Type::funcref && arguments[i].bits[0] != 0)
      refuse(name, signature, formatted("argument {} is a funcref, and the host can give only null ones", i + 1));
  }
}

std::vector<Value> convert_arguments(std::string_view name, const Signature& signature, mayfly_type result,
                                     std::span<const detail::Argument> arguments) {
  if (!gives(signature, result))
    refuse(name, signature, formatted("the caller expects a result of type {}", core::type_name(result)));
  check_count(name, signature, arguments.size());
  std::vector<Value> values;
  values.reserve(arguments.size());
  for (const Type type : signature.parameters) {
    const auto bits =
        std::visit([&](const auto& argument) { return bits_for(type, argument); }, arguments[values.size()]);
    if (!bits) refuse(name, signature, formatted("argument {} does not fit", values.size() + 1));
    values.push_back({type, {*bits}});
  }
  return values;
}

Value value_in(const mayfly_wasm_slot& slot, Type type) {
  const bool is_narrow = type == Type::i32 || type == Type::f32;
  return {type, {is_narrow ? slot.words[0] & UINT32_MAX : slot.words[0], type == Type::v128 ? slot.words[1] : 0}};
}

}  // namespace mayfly::core::wasm

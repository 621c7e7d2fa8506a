#include "call/typed_call.h"

#include <cxxabi.h>

#include <array>
#include <bit>
#include <utility>

namespace mayfly::core {
namespace {

using detail::Argument;
using detail::Value;
using Bytes = std::span<const std::byte>;
using Buffer = std::span<std::byte>;

/// A mayfly_slot, as the host sees one.
struct Slot {
  Range range() const { return Range::of(GuestAddress{first}, second); }

  std::uint64_t first = 0;
  std::uint64_t second = 0;
};
using Slots = std::array<Slot, MAYFLY_MOST_PARAMETERS + 1>;

template <class... Cases>
struct Overloaded : Cases... {  // NOLINT(misc-multiple-inheritance)
  using Cases::operator()...;
};

bool is_integer(mayfly_type type) { return type >= MAYFLY_TYPE_INT8 && type <= MAYFLY_TYPE_UINT64; }
bool is_signed(mayfly_type type) { return type <= MAYFLY_TYPE_INT64; }

/// An integer of this type, from the low bits of a word.
Value integer(mayfly_type type, std::uint64_t word) {
  const int unused_bits = 64 - (8 << (type - (is_signed(type) ? MAYFLY_TYPE_INT8 : MAYFLY_TYPE_UINT8)));
  if (is_signed(type)) return static_cast<std::int64_t>(word << unused_bits) >> unused_bits;
  return word << unused_bits >> unused_bits;
}

template <class Number>
bool holds(mayfly_type type, Number number) {
  if (!is_integer(type)) return false;
  const Value kept = integer(type, number);
  return is_signed(type) ? std::cmp_equal(std::get<std::int64_t>(kept), number)
                         : std::cmp_equal(std::get<std::uint64_t>(kept), number);
}

/// What is wrong with `argument` for a parameter of this type, or nothing.
std::string mismatch(mayfly_type type, const Argument& argument) {
  auto unless = [](bool fits, const char* what) { return std::string(fits ? "" : what); };
  return std::visit(
      Overloaded{
          [&](bool) { return unless(type == MAYFLY_TYPE_BOOL, "a bool"); },
          [&](std::integral auto number) { return holds(type, number) ? "" : formatted("the integer {}", number); },
          [&](double) { return unless(type == MAYFLY_TYPE_FLOAT || type == MAYFLY_TYPE_DOUBLE, "floating-point"); },
          [&](std::nullptr_t) { return unless(type == MAYFLY_TYPE_STRING, "null"); },
          [&](std::string_view text) {
            if (type == MAYFLY_TYPE_STRING) return unless(!text.contains('\0'), "a string with a NUL in it");
            return unless(type == MAYFLY_TYPE_BYTES, "a string");
          },
          [&](Bytes) { return unless(type == MAYFLY_TYPE_BYTES, "read-only bytes"); },
          [&](Buffer) { return unless(type == MAYFLY_TYPE_BYTES || type == MAYFLY_TYPE_BUFFER, "a span of bytes"); },
      },
      argument);
}

Slot place(Call& call, Bytes bytes, std::size_t terminator) {
  const GuestAddress address = call.reserve(bytes.size() + terminator);
  call.memory().write(address, bytes);
  if (terminator > 0) call.memory().store(address + bytes.size(), '\0');
  return {raw(address), bytes.size()};
}

template <class T>
std::uint64_t word_of(mayfly_type type, const T& content) {
  if constexpr (std::integral<T>) {
    return static_cast<std::uint64_t>(content);
  } else if constexpr (std::floating_point<T>) {
    if (type == MAYFLY_TYPE_FLOAT) return std::bit_cast<std::uint32_t>(static_cast<float>(content));
    return std::bit_cast<std::uint64_t>(content);
  } else {
    return 0;
  }
}

/// Takes an Argument or a Value.
Slot encode(Call& call, mayfly_type type, const auto& value) {
  return std::visit(Overloaded{[&](const auto& scalar) { return Slot{word_of(type, scalar)}; },
                               [&](const std::ranges::range auto& range) {
                                 return place(call, std::as_bytes(std::span(range)),
                                              type == MAYFLY_TYPE_STRING ? 1 : 0);
                               }},
                    value);
}

/// Copies values out of a guest. Together they are never larger than its memory, however they overlap there.
class Decoder {
 public:
  explicit Decoder(Call& call) : memory_(call.memory()), room_(call.program().options().limits.memory_bytes) {}

  Value operator()(mayfly_type type, Slot slot) {
    if (type == MAYFLY_TYPE_STRING) return string(GuestAddress{slot.first});
    if (type == MAYFLY_TYPE_BYTES || type == MAYFLY_TYPE_BUFFER) return bytes(slot.range());
    return from_word(type, slot.first);
  }

 private:
  void take(std::size_t size) {
    if (size > room_) fail(Status::bad_result, "the guest gave more bytes than its memory limit");
    room_ -= size;
  }

  std::string string(GuestAddress address) {
    if (address == GuestAddress{}) fail(Status::bad_result, "the guest gave a null pointer for a string");
    std::optional<std::string> text = memory_.read_string(address, room_);
    take(text ? text->size() : SIZE_MAX);
    return std::move(text).value_or("");
  }

  std::vector<std::byte> bytes(Range range) {
    const auto spans = memory_.readable(range);
    take(range.size());
    std::vector<std::byte> copy;
    copy.reserve(range.size());
    for (const Bytes span : spans) copy.insert(copy.end(), span.begin(), span.end());
    return copy;
  }

  const GuestMemory& memory_;
  std::size_t room_;
};

Bytes host_bytes(const Argument& argument) {
  return std::visit(
      Overloaded{[](const auto&) { return Bytes(); },
                 [](const std::ranges::range auto& range) { return Bytes(std::as_bytes(std::span(range))); }},
      argument);
}

bool overlap(Bytes a, Bytes b) {
  const std::less<> before;
  return !a.empty() && !b.empty() && before(a.data(), b.data() + b.size()) && before(b.data(), a.data() + a.size());
}

}  // namespace

std::uint64_t to_word(mayfly_type type, const Value& value) {
  return std::visit([&](const auto& content) { return word_of(type, content); }, value);
}

Value from_word(mayfly_type type, std::uint64_t word) {
  if (is_integer(type)) return integer(type, word);
  if (type == MAYFLY_TYPE_BOOL) return (word & 0xff) != 0;
  if (type == MAYFLY_TYPE_FLOAT) return double{std::bit_cast<float>(static_cast<std::uint32_t>(word))};
  if (type == MAYFLY_TYPE_DOUBLE) return std::bit_cast<double>(word);
  return {};
}

Value run_host_function(const HostFunction& function, std::string_view name, const Caller& caller,
                        std::span<Value> arguments) {
  try {
    return function(caller, arguments);
  } catch (const std::exception& exception) {
    fail(Status::host_error, "the host function {} threw: {}", name, exception.what());
  } catch (const abi::__forced_unwind&) {
    throw;  // the thread is being cancelled
  } catch (...) {
    fail(Status::host_error, "the host function {} threw", name);
  }
}

void check_signature(const Record& function, mayfly_type result, std::span<const Argument> arguments) {
  auto refuse = [&](std::string_view problem) {
    fail(Status::bad_argument, "wrong signature: the function is {}, but {}", function.signature(), problem);
  };
  if (result != function.result()) refuse(formatted("the caller expects a result of type {}", type_name(result)));
  if (arguments.size() != function.parameters().size())
    refuse(formatted("the caller gave {} argument{}", arguments.size(), arguments.size() == 1 ? "" : "s"));
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const mayfly_type type = function.parameters()[i];
    if (const std::string what = mismatch(type, arguments[i]); !what.empty())
      refuse(formatted("argument {} is {}", i + 1, what));
    for (std::size_t other = 0; type == MAYFLY_TYPE_BUFFER && other < arguments.size(); ++other)
      if (other != i && overlap(host_bytes(arguments[i]), host_bytes(arguments[other])))
        fail(Status::bad_argument, "arguments {} and {} of {} overlap", i + 1, other + 1, printable(function.name));
  }
}

Value call_guest(Call& call, const Record& function, std::span<const Argument> arguments) {
  Slots slots;
  const auto used = std::span(slots).first(function.types.size());
  const GuestAddress frame = call.reserve(used.size_bytes());
  for (std::size_t i = 1; i < used.size(); ++i) used[i] = encode(call, function.types[i], arguments[i - 1]);
  call.memory().write(frame, std::as_bytes(used));

  call.run(function, frame);

  Value result = Decoder(call)(function.result(), call.memory().load<Slot>(frame));
  auto for_each_buffer = [&](auto visit) {
    for (std::size_t i = 1; i < used.size(); ++i)
      if (function.types[i] == MAYFLY_TYPE_BUFFER) visit(used[i].range(), std::get<Buffer>(arguments[i - 1]));
  };
  for_each_buffer([&](Range range, Buffer) { call.memory().require(range, Access::read); });
  for_each_buffer([&](Range range, Buffer buffer) { call.memory().read(range.begin, buffer); });
  return result;
}

void call_host(Call& call, const Program::Import& import, GuestAddress frame) {
  const std::vector<mayfly_type>& types = import.record.types;
  Slots slots;
  call.memory().read(frame, std::as_writable_bytes(std::span(slots).first(types.size())));
  std::array<Value, MAYFLY_MOST_PARAMETERS> arguments;
  Decoder decode(call);
  for (std::size_t i = 1; i < types.size(); ++i) arguments.at(i - 1) = decode(types[i], slots.at(i));

  const Value result = run_host_function(import.function, import.record.name, {call.options().context}, arguments);
  call.require_guest();

  for (std::size_t i = 1; i < types.size(); ++i)
    if (types[i] == MAYFLY_TYPE_BUFFER)
      call.memory().write(slots.at(i).range().begin, std::get<std::vector<std::byte>>(arguments.at(i - 1)));
  call.memory().store(frame, encode(call, types.front(), result));
}

}  // namespace mayfly::core

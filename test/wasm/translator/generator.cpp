// Expressions are drawn from wabt's list of instructions. Wasm leaves the bits of a new NaN open, so each is made the
// same.
#include "generator.h"

#include <array>
#include <map>
#include <random>
#include <regex>
#include <vector>

#include "base/text.h"

namespace mayfly::test {
namespace {

using core::formatted;

constexpr std::array value_types{"i32", "i64", "f32", "f64", "v128"};
constexpr const char* nothing = "___";

struct Instruction {
  std::string name, result;
  std::vector<std::string> operands;
  unsigned bytes_accessed;
};

/// By the type of their result.
std::map<std::string, std::vector<Instruction>> list_instructions(bool with_atomics) {
  struct Row {
    const char *name, *result, *first, *second, *third;
    unsigned bytes;
  };
  static constexpr Row rows[]{
#define WABT_OPCODE(result, first, second, third, bytes, prefix, code, symbol, name, decompiled) \
  {name, #result, #first, #second, #third, bytes},
#include <wabt/opcode.def>
#undef WABT_OPCODE
  };
  const std::regex wanted(R"([ifv]\d.*\.(?!const|relaxed|dot_i8).*)");
  const std::regex unary(R"(.*\.(abs|neg|ceil|floor|trunc|nearest|sqrt))");  // the list gives some two operands
  const auto lower = [](std::string type) {
    return type == nothing ? type : static_cast<char>(std::tolower(type[0])) + type.substr(1);
  };
  std::map<std::string, std::vector<Instruction>> all;
  for (const Row& row : rows) {
    Instruction instruction{
        row.name, lower(row.result), {lower(row.first), lower(row.second), lower(row.third)}, row.bytes};
    if (!std::regex_match(row.name, wanted) || (instruction.name.contains("atomic") && !with_atomics)) continue;
    std::erase(instruction.operands, nothing);
    if (std::regex_match(row.name, unary)) instruction.operands.resize(1);
    all[instruction.result].push_back(instruction);
  }
  return all;
}

class Generator {
 public:
  Generator(unsigned seed, const std::string& proposal)
      : random_(seed),
        has_exceptions_(proposal == "exception-handling"),
        has_tail_calls_(proposal == "tail-call"),
        memories_(proposal == "multi-memory" ? 2 : 1),
        instructions_(list_instructions(proposal == "threads")) {}

  std::string module(int pairs) {
    std::string text = formatted("(module (type $f (func{}))\n", signature);
    for (unsigned memory = 0; memory < memories_; ++memory) text += "(memory 1)";
    for (const std::string type : value_types)
      text += formatted("(global ${} (mut {}) {})\n", type, type, constant(type));
    if (has_exceptions_) text += "(tag $a (param i64 v128)) (tag $b)\n";
    std::string table = "(table funcref (elem";
    std::string exports;
    for (; std::cmp_less(defined_, pairs); ++defined_) {
      text += function();
      table += formatted(" {}", defined_);
      exports += formatted(
          "(func (export \"run{}\") (result i64) (global.set $fuel (i32.const 20)) (call {}{}) drop drop drop)\n",
          defined_, defined_, arguments([&](const char* type) { return formatted("(global.get ${})", type); }));
      exports += formatted("(func (export \"state{}\") (result i64) (call $state))\n", defined_);
    }
    return text + table + "))\n" + exports + helpers() + ")";
  }

 private:
  // More integers than fit in registers, both ways.
  static constexpr std::array parameters{"i32", "i64", "f32", "f64", "v128", "i32", "i64", "i32", "i64", "i32"};
  static constexpr const char* signature = " (param i32 i64 f32 f64 v128 i32 i64 i32 i64 i32) (result i64 i32 f64 i32)";

  unsigned below(std::size_t limit) { return random_() % limit; }
  const auto& any(const auto& choices) { return choices[below(std::size(choices))]; }

  std::string arguments(const auto& of_type) {
    std::string text;
    for (const char* type : parameters) text += " " + of_type(type);
    return text;
  }

  std::string number(const std::string& type) {
    static constexpr std::array floats{"0",       "-0",       "1",       "-1",     "0.5",     "-2.5",   "inf",
                                       "-inf",    "nan",      "nan:0x1", "0x1p31", "-0x1p31", "0x1p32", "0x1p63",
                                       "-0x1p63", "0x1p-140", "1e30",    "3.75",   "-0.9"};
    if (type[0] == 'f') return any(floats);
    const std::uint64_t top = type == "i32" ? 1U << 31U : 1ULL << 63U;
    return std::to_string(
        any(std::array<std::uint64_t, 8>{0, 1, below(70), top, top - 1, top * 2 - 1, random_(), random_()}) &
        (top * 2 - 1));
  }

  std::string constant(const std::string& type) {
    if (type != "v128") return formatted("({}.const {})", type, number(type));
    const std::string lane = value_types.at(below(4));
    const int lanes = lane.ends_with("32") ? 4 : 2;
    std::string text = formatted("(v128.const {}x{}", lane, lanes);
    for (int i = 0; i < lanes; ++i) text += " " + number(lane);
    return text + ")";
  }

  std::string local(const std::string& type) {
    for (;;)
      if (const unsigned index = below(parameters.size()); parameters.at(index) == type) return std::to_string(index);
  }

  /// Aligned and mostly in bounds, but now and then near the end or wrapped round.
  std::string index(int depth) {
    const std::int64_t start = below(40) > 0 ? 16 * below(8) : any(std::array{65'496, -32});
    return formatted("(i32.add (i32.shl (i32.and {} (i32.const 7)) (i32.const 3)) (i32.const {}))",
                     expression("i32", depth), start);
  }

  std::string memory() { return memories_ > 1 ? formatted(" {}", below(memories_)) : ""; }

  std::string immediates(const Instruction& instruction) {
    const std::string& name = instruction.name;
    std::string text;
    if (instruction.bytes_accessed > 0) {
      text = memory();
      if (below(2)) text += formatted(" offset={}", name.contains("atomic") ? 8 * below(4) : below(32));
      if (name.ends_with("_lane")) text += formatted(" {}", below(16 / instruction.bytes_accessed));
    } else if (name.contains("_lane")) {
      text = formatted(" {}", below(std::stoi(name.substr(name.find('x') + 1))));
    } else if (name.ends_with("shuffle")) {
      for (int lane = 0; lane < 16; ++lane) text += formatted(" {}", below(32));
    }
    return text;
  }

  std::string apply(const Instruction& instruction, int depth) {
    static const std::regex often_traps(R"(i\d\d\.(div|rem|trunc_f).*)");
    if (std::regex_match(instruction.name, often_traps) && below(4) > 0)
      return expression(instruction.result, depth + 1);
    std::string text = "(" + instruction.name + immediates(instruction);
    for (const std::string& operand : instruction.operands) {
      const bool is_index = instruction.bytes_accessed > 0 && &operand == instruction.operands.data();
      text += " " + (is_index ? index(depth) : expression(operand, depth));
    }
    const std::string shape = instruction.name.substr(0, instruction.name.find('.'));
    if (shape[0] != 'f' || (instruction.result != shape && instruction.result != "v128")) return text + ")";
    return formatted("(call $settle_{} {}))", shape, text);
  }

  /// Fills each {} in turn, so that the order of the draws is the same with any compiler.
  std::string fill(std::string text, const std::vector<std::string>& types, int depth) {
    for (const std::string& type : types)
      text.replace(text.find("{}"), 2, type == nothing ? statement(depth) : expression(type, depth));
    return text;
  }

  std::string call(const std::string& prefix, int depth) {
    const std::string given = arguments([&](const char* type) { return expression(type, depth); });
    const unsigned callee = below(defined_);
    if (below(2)) return formatted("({}call {}{})", prefix, callee, given);
    return formatted("({}call_indirect (type $f){} (i32.const {}))", prefix, given, callee);
  }

  std::string expression(const std::string& type, int depth) {
    if (depth-- <= 0) return below(3) ? "(local.get " + local(type) + ")" : constant(type);
    switch (below(16)) {
      case 0:
        return fill("(select {} {} {})", {type, type, "i32"}, depth);
      case 1:
        return fill("(if (result " + type + ") {} (then {} {}) (else {}))", {"i32", nothing, type, type}, depth);
      case 2:
        return fill("(block (result " + type + ") (drop (br_if 0 {} {})) {})", {type, "i32", type}, depth);
      case 3:
        return "(global.get $" + type + ")";
      default:
        return apply(any(instructions_.at(type)), depth);
    }
  }

  std::string statement(int depth) {
    const std::string type = any(value_types);
    switch (depth-- <= 0 ? 0 : below(has_exceptions_ ? 14 : 10)) {
      case 0:
      case 1:
        return fill("(local.set " + local(type) + " {})", {type}, depth + 1);
      case 2:
        return fill("(global.set $" + type + " {})", {type}, depth + 1);
      case 3:
        return fill("(drop {})", {type}, depth);
      case 4:
        return fill("(loop {} {} (br_if 0 (call $has_fuel)))", {nothing, nothing}, depth);
      case 5:
        return fill("(block (block (block (br_table 0 1 0 2 (i32.and {} (i32.const 7)))) {}) {})",
                    {"i32", nothing, nothing}, depth);
      case 6:
        return bulk(depth);
      case 7:
        if (defined_ == 0 || calls_++ > 0) return "nop";
        return call("", 1) + " local.set 0 local.set 3 local.set 5 local.set 1";
      case 10:
        return fill("(try (do {} {}) (catch $a local.set 4 local.set 1) (catch_all {} (if {} (then (rethrow 1)))))",
                    {nothing, nothing, nothing, "i32"}, depth);
      case 11:
        return fill("(try (do (try (do {}) (delegate 0)) {}) (catch $b {}))", {nothing, nothing, nothing}, depth);
      case 12:
        return fill(below(2) ? "(if (i32.eqz {}) (then (throw $a (local.get 6) (local.get 4))))"
                             : "(if (i32.eqz {}) (then (throw $b)))",
                    {"i32"}, depth);
      default:
        return apply(any(instructions_.at(nothing)), depth);
    }
  }

  std::string bulk(int depth) {
    const bool copies = below(2);
    std::string text = (copies ? "(memory.copy" : "(memory.fill") + memory();
    if (copies) text += memory();
    text += " " + index(depth);
    text += " " + (copies ? index(depth) : expression("i32", depth));
    return text +
           (below(2) ? formatted(" (i32.const {}))", below(150)) : fill(" (i32.and {} (i32.const 255)))", {"i32"}, 1));
  }

  std::string function() {
    calls_ = 0;
    std::string body;
    for (int i = 0; i < 6; ++i) body += statement(3) + "\n";
    const bool ends_in_tail_call = has_tail_calls_ && defined_ > 0 && calls_ == 0;
    body += ends_in_tail_call ? call("return_", 1) : fill("{} {} {} {}", {"i64", "i32", "f64", "i32"}, 3);
    return "(func (type $f)\n" + body + ")\n";
  }

  std::string helpers() const {
    std::string text;
    for (const char* type : {"f32", "f64"})
      text += formatted(
          "(func $settle_{} (param {}) (result {})"
          "  (select (local.get 0) ({}.const nan) ({}.eq (local.get 0) (local.get 0))))\n",
          type, type, type, type, type);
    for (const char* shape : {"f32x4", "f64x2"})
      text += formatted(
          "(func $settle_{} (param v128) (result v128)"
          "  (v128.or (local.get 0) ({}.ne (local.get 0) (local.get 0))))\n",
          shape, shape);
    text += R"((global $fuel (mut i32) (i32.const 0))
               (func $has_fuel (result i32)
                 (global.set $fuel (i32.sub (global.get $fuel) (i32.const 1))) (i32.gt_s (global.get $fuel) (i32.const 0)))
               (func $mix (param i64 i64) (result i64)
                 (i64.add (i64.mul (i64.rotl (local.get 0) (i64.const 7)) (i64.const 31)) (local.get 1)))
               (func $state (result i64) (local $at i32)
                 (global.get $i64) (call $mix (i64.extend_i32_u (global.get $i32)))
                 (call $mix (i64.extend_i32_u (i32.reinterpret_f32 (global.get $f32))))
                 (call $mix (i64.reinterpret_f64 (global.get $f64)))
                 (call $mix (i64x2.extract_lane 0 (global.get $v128))) (call $mix (i64x2.extract_lane 1 (global.get $v128)))
                 (loop (param i64) (result i64))";
    for (unsigned memory = 0; memory < memories_; ++memory)
      for (const int offset : {0, 65'536 - 512})
        text += formatted("(call $mix (i64.load {} offset={} (local.get $at)))", memory > 0 ? "1" : "", offset);
    return text + "(br_if 0 (i32.ne (local.tee $at (i32.add (local.get $at) (i32.const 8))) (i32.const 512)))))";
  }

  std::mt19937_64 random_;
  bool has_exceptions_;
  bool has_tail_calls_;
  unsigned memories_;
  std::map<std::string, std::vector<Instruction>> instructions_;
  unsigned defined_ = 0;  // a function calls only earlier ones, and from one place, so every run is short
  unsigned calls_ = 0;
};

}  // namespace

std::string generate_module(unsigned seed, const std::string& proposal, int pairs) {
  return Generator(seed, proposal).module(pairs);
}

}  // namespace mayfly::test

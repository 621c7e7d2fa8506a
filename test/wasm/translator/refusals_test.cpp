#include <sys/wait.h>

#include <random>

#include <catch2/catch.hpp>

#include "generator.h"
#include "tools.h"

namespace mayfly::test {
namespace {

using namespace std::string_literals;

std::string preamble() { return "\0asm\1\0\0\0"s; }

void check_refusal(const Outcome& outcome, const std::string& reason) {
  CHECK_THAT(outcome.errors, Catch::Contains(reason));
  CHECK(outcome.wait_status == W_EXITCODE(1, 0));
  CHECK(std::ranges::count(outcome.errors, '\n') == 1);
  CHECK(outcome.output.empty());
}

void check_text_refused(const std::string& text, const std::string& reason) {
  check_refusal(run_compiler(binary_of(text)), reason);
}

}  // namespace

TEST_CASE("features that Mayfly lacks are refused by name") {
  check_text_refused("(memory i64 1)", "memory64");
  check_text_refused(R"((import "a" "b" (memory i64 1)))", "memory64");
  check_text_refused("(type (struct (field i32)))", "garbage collection");
  check_refusal(run_compiler(preamble() + "\1\3\1\x4e\0"s), "garbage collection");
  check_refusal(run_compiler("\0asm\x0d\0\1\0"s), "component model");
  check_text_refused("(func (param v128) (drop (i8x16.relaxed_swizzle (local.get 0) (local.get 0))))", "relaxed SIMD");
  check_text_refused("(func (param v128) (drop (f64x2.relaxed_max (local.get 0) (local.get 0))))", "relaxed SIMD");
  check_refusal(run_compiler(preamble() + "\1\4\1\x60\0\0\3\2\1\0\x0a\x08\1\6\0\x1f\x40\0\x0b\x0b"s), "try_table");
}

TEST_CASE("a module past a limit is refused, and the limit is named") {
  check_text_refused("(func (local " + repeated("i32 ", 50'001) + "))", "limit of 50000 locals");
  check_text_refused("(func (param " + repeated("i32 ", 1001) + "))", "limit of 1000 parameters");
  check_text_refused("(tag (param " + repeated("i32 ", 17) + "))", "limit of 16 parameters in a tag");
  check_text_refused(repeated("(memory 0)", 101), "limit of 100 memories");
  check_text_refused(repeated("(table 0 funcref)", 1001), "limit of 1000 tables");
}

TEST_CASE("blocks nest as deep as the limit, and no deeper") {
  const auto nested = [](std::size_t depth) {
    const auto sized = [](std::string bytes) {
      const std::size_t size = bytes.size();
      return bytes.insert(0, {static_cast<char>(size | 0x80U), static_cast<char>((size >> 7U) | 0x80U),
                              static_cast<char>(size >> 14U)});
    };
    const std::string body = "\0"s + repeated("\2\x40", depth) + repeated("\x0b", depth + 1);
    return preamble() + "\1\4\1\x60\0\0\3\2\1\0\7\5\1\1f\0\0\x0a"s + sized("\1" + sized(body));
  };
  CHECK(run_compiler(nested(20'000)).wait_status == 0);
  check_refusal(run_compiler(nested(20'001)), "limit of 20000 nested blocks");
}

TEST_CASE("an invalid module is refused with the place and the cause") {
  check_text_refused("(func (result i32) (i64.const 0))", "invalid at byte");
  check_text_refused("(table 1 externref) (func (call_indirect (i32.const 0)))", "type mismatch");
  check_text_refused("(table 1 externref) (func (return_call_indirect (i32.const 0)))", "type mismatch");
  check_text_refused(R"((func (export "\1b[2J\n") (export "\1b[2J\n")))", "?[2J?");
  check_refusal(run_compiler(binary_of("(memory 1)").substr(0, 11)), "malformed at byte");
}

TEST_CASE("nonsense in a custom section does no harm") {
  for (const std::string name : {"name", "linking", "dylink.0", "target_features", "reloc.CODE"}) {
    const std::string section = static_cast<char>(name.size()) + name + "\1\x7f\xff\xff";
    CHECK(run_compiler(preamble() + '\0' + static_cast<char>(section.size()) + section).wait_status == 0);
  }
}

TEST_CASE("a wrong option is refused") {
  check_refusal(run_compiler(preamble(), {"--cpu=x86-64"}), "below x86-64-v2");
  check_refusal(run_compiler(preamble(), {"--cpu=z80"}), "no x86-64 CPU named 'z80'");
  check_refusal(run_compiler(preamble(), {"--disable=gravity"}), "no Wasm feature named 'gravity'");
  check_refusal(run_compiler(preamble(), {"--fast"}), "unknown option '--fast'");
  check_refusal(run_compiler(binary_of("(func (return_call 0))"), {"--disable=tail-call"}), "unexpected opcode");
}

TEST_CASE("a damaged module is compiled or refused, and never crashes the compiler") {
  std::mt19937 random(Catch::rngSeed());
  const std::string whole = binary_of(generate_module(random(), "exception-handling", 1));
  for (int round = 0; round < 150; ++round) {
    std::string damaged = whole;
    const std::size_t place = random() % damaged.size();
    damaged[place] = static_cast<char>(random());
    if (round % 10 == 0) damaged.resize(place);
    CAPTURE(round);
    if (const Outcome outcome = run_compiler(damaged); outcome.wait_status != 0) check_refusal(outcome, "the module ");
  }
}

}  // namespace mayfly::test

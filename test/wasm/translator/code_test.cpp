// Pins the machine code that the compiler makes.
#include <catch2/catch.hpp>

#include "base/text.h"
#include "tools.h"

namespace mayfly::test {
namespace {

using Catch::Contains;

/// The instructions of the export "f", with semicolons between.
std::string code_of(const std::string& module, std::vector<std::string> options = {"--cpu=x86-64-v2"}) {
  const Outcome compiled = run_compiler(binary_of(module), std::move(options));
  REQUIRE_THAT(compiled.errors, Catch::Equals(""));
  const Outcome listing = run_tool(
      {MAYFLY_OBJDUMP, "--disassemble-symbols=f", "--no-show-raw-insn", "--no-leading-addr", "-"}, compiled.output);
  std::istringstream lines(listing.output.substr(listing.output.find("<f>:")));
  std::string code;
  for (std::string line; std::getline(lines, line);) {
    if (!line.contains('\t') || line.contains("...") || line.contains("nop")) continue;
    line.erase(0, line.find('\t') + 1);
    std::ranges::replace(line, '\t', ' ');
    code += (code.empty() ? "" : "; ") + line;
  }
  // What follows the function has no symbol, so the listing runs on into it.
  return code.substr(0, code.find("retq") + 4);
}

std::string function_of_two(const std::string& body, const std::string& memories = "(memory 1)") {
  return core::formatted(R"({} (func (export "f") (param i32 i32) (result i32) {}))", memories, body);
}

}  // namespace

TEST_CASE("with Segue an access is one instruction through %gs, with no check") {
  CHECK(code_of(function_of_two("(i32.load (local.get 0))")) == "movl %gs:(%edi), %eax; retq");
  CHECK(code_of(function_of_two("(i32.load offset=0x7ffffff0 (local.get 0))")) ==
        "movl %edi, %eax; movl %gs:0x7ffffff0(%rax), %eax; retq");
}

TEST_CASE("the arithmetic of an index is part of its access, and wraps in 32 bits") {
  CHECK(code_of(function_of_two("(i32.load (i32.add (i32.add (local.get 0) (i32.shl (local.get 1) (i32.const 2)))"
                                "                   (i32.const -8)))")) == "movl %gs:-0x8(%edi,%esi,4), %eax; retq");
}

TEST_CASE("a load is an operand of the instruction that uses it, and stays when nothing does") {
  CHECK_THAT(code_of(function_of_two("(i32.add (i32.load (local.get 0)) (local.get 1))")),
             Contains("addl %gs:(%edi), %eax"));
  CHECK_THAT(code_of(function_of_two("(drop (i64.load (local.get 0))) (local.get 1)")), Contains("movq %gs:(%edi), "));
}

TEST_CASE("without Segue, and in a second memory, an access has a base register and no check") {
  for (const std::string& code :
       {code_of(function_of_two("(i32.load offset=8 (local.get 0))"), {"--no-segue"}),
        code_of(function_of_two("(i32.load 1 offset=8 (local.get 0))", "(memory 1) (memory 1)"))})
    CHECK_THAT(code, Contains("movl 0x8(%r") && !Contains("%gs") && !Contains("cmp") && !Contains("; j"));
}

TEST_CASE("a large frame touches the stack in steps that cannot leap its guard") {
  std::string loads;
  std::string stores;
  for (int live = 0; live < 17'000; ++live) {
    loads += "(i32.const 0) (v128.load (local.get 0)) ";
    stores += "(v128.store) ";
  }
  CHECK_THAT(code_of(function_of_two(loads + stores + "(i32.const 0)")).substr(0, 100),
             Contains("subq $0x40000, %rsp") && Contains("movq $0x0, (%rsp)"));
}

TEST_CASE("only an offset that could pass the guard is checked") {
  CHECK_THAT(code_of(function_of_two("(i32.load offset=0x7ffffffc (local.get 0))")), !Contains("; j"));
  CHECK_THAT(code_of(function_of_two("(i32.load offset=0x7ffffffd (local.get 0))")), Contains("; j"));
}

TEST_CASE("a call outside any try pays nothing for exceptions") {
  CHECK(code_of(R"((tag $t) (func $g (param i32) (if (local.get 0) (then (throw $t))))
                   (func (export "f") (param i32) (call $g (i32.const 0))))") == "retq");
}

TEST_CASE("code uses what its CPU has, and no more") {
  const std::string module = function_of_two("(i32.shl (local.get 0) (local.get 1))");
  CHECK_THAT(code_of(module, {"--cpu=x86-64-v3"}), Contains("shlx"));
  CHECK_THAT(code_of(module, {"--cpu=x86-64-v2"}), !Contains("shlx"));
  CHECK_THAT(run_compiler("", {"--identity", "--cpu=haswell"}).output, Contains("cpu=haswell") && Contains("avx2"));
}

TEST_CASE("a large module is compiled in parts, with progress and one outcome, and small functions still inline") {
  std::string module = "(func $small (result i32) (i32.const 42))";
  for (int i = 0; i < 3; ++i) module += core::formatted(R"((func (export "{}") {}))", i, repeated("nop ", 30'000));
  module += R"((func (export "early") (result i32) (call $small)) (func (export "f") (result i32) (call $small)))";
  CHECK(code_of(module) == "movl $0x2a, %eax; retq");
  const Outcome watched = run_compiler(binary_of(module), {"--progress"});
  CHECK_THAT(watched.progress, Contains("100%"));
  CHECK((watched.output == run_compiler(binary_of(module)).output));
}

}  // namespace mayfly::test

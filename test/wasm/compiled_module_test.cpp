#include <cstring>

#include <rapidcheck.h>

#include "support/guests.h"
#include "wasm/module.h"
#include "workshop.h"

namespace mayfly::test {
namespace {

using wasm::Module;
using wasm::Type;

Bytes compile_sample() {
  return core::wasm::Compiler({.cpu = "x86-64-v2"}).compile(assemble(R"(
    (import "host" "log" (func (param i32)))
    (memory (export "memory") 1 2)
    (table (export "table") 1 funcref)
    (global (export "global") i32 (i32.const 1))
    (func (export "mix") (param i32 f64 v128) (result i64 externref) (i64.const 0) (ref.null extern)))"));
}

Elf64_Shdr section_of(const Bytes& compiled, const char* name) {
  return core::ElfFile(compiled).section(name).value_or(Elf64_Shdr{});
}

/// Edits each item of a section.
template <class T>
Bytes with_edit(Bytes compiled, const char* name, void (*edit)(T&)) {
  const Elf64_Shdr section = section_of(compiled, name);
  auto items = core::ElfFile(compiled).array<T>(section.sh_offset, section.sh_size, name);
  std::ranges::for_each(items, edit);
  std::memcpy(&compiled[section.sh_offset], items.data(), section.sh_size);
  return compiled;
}

}  // namespace

TEST_CASE("a module tells the signature of each exported function") {
  const Module module = value_of(Module::load_compiled(compile_sample()));
  const wasm::Signature signature = value_of(module.signature("mix"));
  CHECK(signature == wasm::Signature{{Type::i32, Type::f64, Type::v128}, {Type::i64, Type::externref}});
  CHECK(core::wasm::signature_text(signature) == "(i32, f64, v128) -> (i64, externref)");
  error_of(module.signature("memory"), Status::bad_argument, "'memory' is not a function");
  error_of(module.signature("absent\n"), Status::bad_argument, R"(no function named 'absent\n')");
}

TEST_CASE("a module that needs an unknown CPU feature is refused, with that feature alone") {
  Bytes compiled = compile_sample();
  const auto strings = std::span(compiled).subspan(section_of(compiled, MAYFLY_WASM_STRINGS_SECTION).sh_offset);
  std::ranges::search(strings, std::as_bytes(std::span(std::string_view("popcnt"))))[1] = std::byte{'i'};
  error_of(Module::load_compiled(compiled), Status::bad_image, "a CPU with pipcnt, which this one lacks");
}

TEST_CASE("a module of another version is compiled again from its source") {
  const Workshop workshop;
  const Bytes other = with_edit<mayfly_wasm_header>(compile_sample(), MAYFLY_WASM_HEADER_SECTION, [](auto& header) {
    header = {.version = MAYFLY_WASM_VERSION + 1};
  });
  const std::size_t before = workshop.compilations();
  for (int round = 0; round < 2; ++round) value_of(value_of(Module::load_compiled(other)).signature("mix"));
  CHECK(workshop.compilations() == before + 1);
}

TEST_CASE("each index and size in a compiled module is checked") {
  const Bytes good = compile_sample();
  const auto refuses = [&](const char* cause, void (*edit)(mayfly_wasm_link&)) {
    error_of(Module::load_compiled(with_edit(good, MAYFLY_WASM_LINKS_SECTION, edit)), Status::bad_image, cause);
  };
  refuses("unknown kind", [](auto& link) { link.kind = 9; });
  refuses("unknown type", [](auto& link) { link.type = 1000; });
  refuses("outside its section", [](auto& link) { link.name = {UINT32_MAX, 2}; });
  refuses("does not have", [](auto& link) { link.original = 1000; });
  refuses("not in its code", [](auto& link) { link.entry = 0; });
  refuses("two exports have one name", [](auto& link) { link.name = {}; });
  refuses("above its maximum", [](auto& link) { link.minimum = 3; });
  refuses("larger than 4 GiB", [](auto& link) { link.maximum = 65537; });

  const Bytes cramped =
      with_edit<mayfly_wasm_header>(good, MAYFLY_WASM_HEADER_SECTION, [](auto& header) { header.instance_size = 8; });
  error_of(Module::load_compiled(cramped), Status::bad_image, "instance is too small");
  error_of(Module::load_compiled(std::span(good).first(good.size() / 2)), Status::bad_image, "truncated");
  error_of(Module::load_compiled(module_that_answers(1)), Status::bad_image, "not an ELF file");
}

TEST_CASE("a compiled module with any damage is refused or loads") {
  const Bytes good = compile_sample();
  const std::vector<Elf64_Shdr> parts{section_of(good, MAYFLY_WASM_LINKS_SECTION),
                                      section_of(good, MAYFLY_WASM_TYPES_SECTION),
                                      section_of(good, MAYFLY_WASM_STRINGS_SECTION),
                                      {.sh_offset = 0, .sh_size = good.size()}};
  CHECK(rc::check([&] {
    for (const Elf64_Shdr& part : parts) {
      Bytes bytes = good;
      for (int i = 0; i < 3; ++i) {
        const auto place = *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<std::size_t>(0, part.sh_size));
        bytes[part.sh_offset + place] = std::byte{*rc::gen::arbitrary<std::uint8_t>()};
      }
      const auto module = Module::load_compiled(bytes);
      if (!module) RC_ASSERT(module.error().status == Status::bad_image);
      if (const auto signature = module ? module->signature("mix") : wasm::Signature())
        RC_ASSERT(core::wasm::signature_text(*signature).contains(" -> "));
    }
  }));
}

}  // namespace mayfly::test

// wabt reads a module twice. The first pass builds nothing, so a module past a limit is refused at no cost.
#include "wasm/decode.h"

#include <llvm/ADT/STLExtras.h>
#include <wabt/binary-reader-ir.h>
#include <wabt/binary-reader-nop.h>
#include <wabt/shared-validator.h>
#include <wabt/validator.h>

#include <array>
#include <map>
#include <utility>

#include "wasm/refusal.h"

namespace mayfly::translator {
namespace {

using wabt::Index;
using wabt::Result;

[[noreturn]] void refuse_feature(const llvm::Twine& feature) {
  refuse("the module uses " + feature + ", which Mayfly does not support");
}

/// wabt knows some newer features only as bytes that it does not expect.
void refuse_if_newer_feature(llvm::StringRef message) {
  constexpr const char* gc = "garbage collection (GC)";
  constexpr const char* references = "typed function references, a part of garbage collection (GC)";
  constexpr const char* exnref = "try_table and exnref, the newer encoding of exceptions";
  constexpr std::array<std::pair<const char*, const char*>, 15> signs{{
      {"memory64", "memory64"},
      {"tables may not be 64-bit", "memory64"},
      {"type form (got 0x5f)", gc},
      {"type form (got 0x5e)", gc},
      {"type form (got 0x50)", gc},
      {"type form (got 0x4f)", gc},
      {"type form (got 0x4e)", gc},
      {"opcode: 0xfb", gc},
      {"type (got -0x1c)", references},
      {"type (got -0x1d)", references},
      {"opcode: 0x14", references},
      {"opcode: 0x1f", exnref},
      {"type (got -0x17)", exnref},
      {"opcode: 0xfd 0x80 0x2", "relaxed SIMD"},
      {"file version: 0x1000d", "the component model"},
  }};
  for (const auto& [sign, feature] : signs)
    if (message.contains(sign)) refuse_feature(feature);
}

[[noreturn]] void refuse_as(const char* verdict, const wabt::Error& error) {
  refuse_if_newer_feature(error.message);
  refuse(llvm::Twine("the module is ") + verdict + " at byte " + llvm::Twine(error.loc.offset) + ": " + error.message);
}

class Screening : public wabt::BinaryReaderNop {
 public:
  std::map<Index, std::string_view> function_names;
  std::vector<std::string_view> custom_section_names;

  bool OnError(const wabt::Error& error) override {
    if (error.error_level == wabt::ErrorLevel::Error) refuse_as("malformed", error);
    return true;
  }
  Result BeginCustomSection(Index, wabt::Offset, std::string_view name) override {
    custom_section_names.push_back(name);
    return Result::Ok;
  }
  Result OnFunctionName(Index function, std::string_view name) override {
    function_names[function] = name;
    return Result::Ok;
  }

  Result OnTypeCount(Index count) override { return within(limits::types, count); }
  Result OnImportCount(Index count) override { return within(limits::imports, count); }
  Result OnFunctionCount(Index count) override { return within(limits::functions, count); }
  Result OnTableCount(Index count) override { return within(limits::tables, count); }
  Result OnMemoryCount(Index count) override { return within(limits::memories, count); }
  Result OnGlobalCount(Index count) override { return within(limits::globals, count); }
  Result OnTagCount(Index count) override { return within(limits::tags, count); }
  Result OnExportCount(Index count) override { return within(limits::exports, count); }
  Result OnElemSegmentCount(Index count) override { return within(limits::segments, count); }
  Result OnDataSegmentCount(Index count) override { return within(limits::segments, count); }
  Result OnDataCount(Index count) override { return within(limits::segments, count); }
  Result OnElemSegmentElemExprCount(Index, Index count) override {
    return within(limits::elements, elements_ += count);
  }
  Result OnFuncType(Index, Index parameters, wabt::Type*, Index results, wabt::Type*) override {
    return within(limits::values, std::max(parameters, results));
  }
  Result BeginFunctionBody(Index, wabt::Offset size) override {
    locals_ = 0;
    depth_ = 0;
    return within(limits::function_bytes, size);
  }
  Result OnLocalDecl(Index, Index count, wabt::Type) override { return within(limits::locals, locals_ += count); }
  Result OnBrTableExpr(Index targets, Index*, Index) override {
    return within(limits::instructions, instructions_ += targets);
  }
  Result OnOpcode(wabt::Opcode opcode) override {
    using enum wabt::Opcode::Enum;
    if (opcode == Block || opcode == Loop || opcode == If || opcode == Try) require_within(limits::nesting, ++depth_);
    if ((opcode == End || opcode == Delegate) && depth_ > 0) --depth_;
    if (opcode >= I8X16RelaxedSwizzle && opcode <= I32X4DotI8X16I7X16AddS) refuse_feature("relaxed SIMD");
    return within(limits::instructions, ++instructions_);
  }

 private:
  static Result within(const Limit& limit, std::uint64_t count) {
    require_within(limit, count);
    return Result::Ok;
  }

  std::uint64_t instructions_ = 0;
  std::uint64_t elements_ = 0;
  std::uint64_t locals_ = 0;
  std::uint64_t depth_ = 0;
};

/// wabt parses the custom sections that it knows by name, but what one holds must never make a module malformed.
std::string with_custom_sections_renamed(std::string_view wasm, const Screening& screening) {
  std::string renamed(wasm);
  for (const std::string_view name : screening.custom_section_names)
    if (!name.empty() && isascii(name.front())) renamed[name.data() - wasm.data()] = '_';
  return renamed;
}

std::vector<std::string> names_of_functions(const wabt::Module& module, const Screening& screening) {
  constexpr std::size_t longest = 1000;
  std::vector<std::string> names(module.funcs.size());
  const auto offer = [&](Index function, std::string_view name) {
    if (function < names.size() && names[function].empty())
      names[function] = name.substr(0, std::min(name.find('\0'), longest));
  };
  for (const auto& [function, name] : screening.function_names) offer(function, name);
  for (const wabt::Export* exported : module.exports)
    if (exported->kind == wabt::ExternalKind::Func) offer(exported->var.index(), exported->name);
  for (Index function = 0; function < names.size(); ++function)
    offer(function, "func[" + std::to_string(function) + "]");
  return names;
}

}  // namespace

wabt::Features features_without(const std::vector<std::string>& disabled) {
  wabt::Features features;
  features.enable_exceptions();
  features.enable_threads();
  features.enable_tail_call();
  features.enable_multi_memory();
  features.enable_extended_const();

  const std::map<std::string, void (wabt::Features::*)()> switches{
#define WABT_FEATURE(variable, flag, default_, help) {flag, &wabt::Features::disable_##variable},
#include <wabt/feature.def>
#undef WABT_FEATURE
  };
  for (const std::string& name : disabled) {
    if (!switches.contains(name)) refuse("there is no Wasm feature named '" + name + "'");
    (features.*switches.at(name))();
  }
  return features;
}

void decode(std::string_view wasm, const wabt::Features& features, Source& source) {
  wabt::ReadBinaryOptions options;
  options.features = features;
  options.read_debug_names = true;
  options.fail_on_custom_section_error = false;
  Screening screening;
  if (Failed(wabt::ReadBinary(wasm.data(), wasm.size(), &screening, options))) refuse("the module is malformed");

  const std::string renamed = with_custom_sections_renamed(wasm, screening);
  options.fail_on_custom_section_error = true;
  wabt::Errors errors;
  const auto require = [&](const char* verdict, Result result) {
    if (!errors.empty()) refuse_as(verdict, errors.front());
    if (Failed(result)) refuse(llvm::Twine("the module is ") + verdict);
  };
  wabt::Module& module = source.module;
  require("malformed", wabt::ReadBinaryIr("", renamed.data(), renamed.size(), options, &errors, &module));
  require("invalid", wabt::ValidateModule(&module, &errors, features));

  require_within(limits::tables, module.tables.size());
  require_within(limits::memories, module.memories.size());
  for (const wabt::Tag* tag : module.tags) require_within(limits::tag_values, tag->decl.GetNumParams());
  source.function_names = names_of_functions(module, screening);
}

}  // namespace mayfly::translator

#include "image/backtrace.h"

#include <cxxabi.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "image/debug_info.h"
#include "memory/guest_memory.h"

namespace mayfly::core {
namespace {

constexpr std::size_t most_frames = 32;

std::string function_at(const ElfFile& file, std::uint64_t address) {
  const auto found = file.find_symbol([&](const Elf64_Sym& symbol) {
    return address - symbol.st_value < symbol.st_size && ELF64_ST_TYPE(symbol.st_info) == STT_FUNC;
  });
  if (!found) return {};
  std::string name(file.name_of(*found));
  if (!name.starts_with("_Z")) return name;
  const std::unique_ptr<char, decltype(&std::free)> plain(abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr),
                                                          &std::free);
  return plain ? plain.get() : name;
}

/// Moves to the caller. Its address is made to lie within the call instruction, which may be the function's last.
bool step_out(Registers& registers, const DebugInfo::Unwinding& how, const Scene& scene) try {
  if (how.base_register > Registers::r15) return false;
  const std::uint64_t base = registers.values.at(how.base_register) + how.base_offset;
  if (base <= registers[Registers::rsp]) return false;
  if (how.saved_rbp) registers[Registers::rbp] = scene.word_at(GuestAddress{base + *how.saved_rbp});
  registers[Registers::rip] = scene.word_at(GuestAddress{base + how.return_address}) - 1;
  registers[Registers::rsp] = base;
  return true;
} catch (const BadAddress&) {
  return false;
}

}  // namespace

std::vector<Frame> backtrace(const Scene& scene, Registers registers) {
  auto code_here = [&] { return scene.code_at(GuestAddress{registers[Registers::rip]}); };
  // A call through a bad pointer leaves its return address on top of the stack.
  constexpr DebugInfo::Unwinding just_called{.base_register = Registers::rsp, .base_offset = 8, .return_address = -8};
  if (!code_here()) step_out(registers, just_called, scene);

  std::vector<Frame> frames;
  for (auto code = code_here(); code && frames.size() < most_frames; code = code_here()) {
    const auto debug_info = code->image->debug_info();
    const Frame outermost{registers[Registers::rip], function_at(code->image->file(), code->address_in_file)};
    std::ranges::move(debug_info->frames_at(code->address_in_file, outermost), std::back_inserter(frames));
    const auto how = debug_info->unwinding(code->address_in_file);
    if (!how || !step_out(registers, *how, scene)) break;
  }
  return frames;
}

}  // namespace mayfly::core

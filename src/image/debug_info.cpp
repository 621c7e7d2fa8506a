#include "image/debug_info.h"

#include <dlfcn.h>
#include <dwarf.h>

#include <array>
#include <cstdlib>

#include "vm/machine.h"

// A function of libdw's, or of the libelf that it brings.
#define DW(function) reinterpret_cast<decltype(&(function))>(dlsym(libdw(), #function))

namespace mayfly::core {
namespace {

void* libdw() {
  static void* const handle = dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
  return handle;
}

/// Where a register was saved, if that is a plain offset in the frame.
std::optional<std::int64_t> saved_at(Dwarf_Frame* frame, int dwarf_register) {
  std::array<Dwarf_Op, 3> room{};
  Dwarf_Op* operations = nullptr;
  std::size_t count = 0;
  if (DW(dwarf_frame_register)(frame, dwarf_register, room.data(), &operations, &count) != 0 || count != 2 ||
      operations[0].atom != DW_OP_call_frame_cfa || operations[1].atom != DW_OP_plus_uconst)
    return std::nullopt;
  return static_cast<std::int64_t>(operations[1].number);
}

// libdw would follow these to other files on the host.
bool refers_to_other_files(const ElfFile& file) {
  return file.section(".gnu_debugaltlink") || file.section(".debug_sup");
}

}  // namespace

bool DebugInfo::is_available() { return libdw() != nullptr; }

DebugInfo::DebugInfo(const ElfFile& file) {
  if (!is_available()) return;
  const auto* first = reinterpret_cast<const char*>(file.bytes().data());
  copy_.assign(first, first + file.bytes().size());
  DW(elf_version)(EV_CURRENT);
  elf_.reset(DW(elf_memory)(copy_.data(), copy_.size()), DW(elf_end));
  if (!elf_) return;
  call_frames_.reset(DW(dwarf_getcfi_elf)(elf_.get()), DW(dwarf_cfi_end));
  if (!refers_to_other_files(file)) dwarf_.reset(DW(dwarf_begin_elf)(elf_.get(), DWARF_C_READ, nullptr), DW(dwarf_end));
}

void DebugInfo::locate(std::uint64_t address, Frame& frame) const {
  if (!dwarf_) return;
  // clang writes no index of addresses, so ask each unit. Asking for no sub-unit keeps libdw away from .dwo files.
  Dwarf_CU* unit = nullptr;
  Dwarf_Die root{};
  std::uint8_t type = 0;
  while (DW(dwarf_get_units)(dwarf_.get(), unit, &unit, nullptr, &type, &root, nullptr) == 0) {
    if (type != DW_UT_compile || DW(dwarf_haspc)(&root, address) != 1) continue;
    Dwarf_Line* line = DW(dwarf_getsrc_die)(&root, address);
    const char* file = line ? DW(dwarf_linesrc)(line, nullptr, nullptr) : nullptr;
    if (file && DW(dwarf_lineno)(line, &frame.line) == 0) frame.file = file;
    return;
  }
}

std::optional<DebugInfo::Unwinding> DebugInfo::unwinding(std::uint64_t address) const {
  Dwarf_Frame* frame = nullptr;
  if (!call_frames_ || DW(dwarf_cfi_addrframe)(call_frames_.get(), address, &frame) != 0) return std::nullopt;
  const std::unique_ptr<Dwarf_Frame, decltype(&std::free)> owner(frame, &std::free);
  Dwarf_Op* base = nullptr;
  std::size_t count = 0;
  const auto return_address = saved_at(frame, Registers::rip);
  if (DW(dwarf_frame_cfa)(frame, &base, &count) != 0 || count != 1 || base->atom != DW_OP_bregx || !return_address)
    return std::nullopt;
  return Unwinding{static_cast<unsigned>(base->number), static_cast<std::int64_t>(base->number2),
                   saved_at(frame, Registers::rbp), *return_address};
}

}  // namespace mayfly::core

#include "image/debug_info.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <sys/auxv.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "vm/machine.h"

// A function of libdw's, or of the libelf that it brings.
#define DW(function) reinterpret_cast<decltype(&(function))>(dlsym(libdw(), #function))

namespace mayfly::core {
namespace {

void* libdw() {
  // A static program would get a second C library with it, whose threads are not set up.
  static void* const handle = getauxval(AT_BASE) == 0 ? nullptr : dlopen("libdw.so.1", RTLD_NOW | RTLD_LOCAL);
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

/// Moves to the child that holds `address`. libdw's own search would recurse as deeply as a hostile file liked.
bool step_in(Dwarf_Die& scope, std::uint64_t address) {
  static const auto holds = DW(dwarf_haspc);
  static const auto next = DW(dwarf_siblingof);
  int status = DW(dwarf_child)(&scope, &scope);
  while (status == 0 && holds(&scope, address) != 1) status = next(&scope, &scope);
  return status == 0;
}

Dwarf_Word number(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute{};
  Dwarf_Word value = 0;
  DW(dwarf_formudata)(DW(dwarf_attr)(&entry, name, &attribute), &value);
  return value;
}

void place(Frame& frame, const char* file, int line) {
  if (!file || line == 0) return;
  frame.file = file;
  frame.line = line;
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

// clang writes no index of addresses, so this asks each unit. Asking for no sub-unit keeps libdw away from .dwo files.
std::optional<Dwarf_Die> DebugInfo::unit_at(std::uint64_t address) const {
  Dwarf_CU* unit = nullptr;
  Dwarf_Die root{};
  std::uint8_t type = 0;
  while (dwarf_ && DW(dwarf_get_units)(dwarf_.get(), unit, &unit, nullptr, &type, &root, nullptr) == 0)
    if (type == DW_UT_compile && DW(dwarf_haspc)(&root, address) == 1) return root;
  return std::nullopt;
}

std::vector<Frame> DebugInfo::frames_at(std::uint64_t address, Frame outermost) const {
  constexpr int most_depth = 64;
  std::vector<Frame> frames{std::move(outermost)};
  std::optional<Dwarf_Die> unit = unit_at(address);
  if (!unit) return frames;

  Dwarf_Files* files = nullptr;
  DW(dwarf_getsrcfiles)(&*unit, &files, nullptr);
  Dwarf_Die scope = *unit;
  for (int depth = 0; depth < most_depth && step_in(scope, address); ++depth) {
    if (DW(dwarf_tag)(&scope) != DW_TAG_inlined_subroutine) continue;
    place(frames.back(), DW(dwarf_filesrc)(files, number(scope, DW_AT_call_file), nullptr, nullptr),
          static_cast<int>(number(scope, DW_AT_call_line)));
    const char* name = DW(dwarf_diename)(&scope);
    frames.push_back({frames.back().address, name ? name : ""});
  }
  if (Dwarf_Line* row = DW(dwarf_getsrc_die)(&*unit, address)) {
    int line = 0;
    DW(dwarf_lineno)(row, &line);
    place(frames.back(), DW(dwarf_linesrc)(row, nullptr, nullptr), line);
  }
  std::ranges::reverse(frames);
  return frames;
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

#pragma once

#include <elfutils/libdw.h>

#include <memory>
#include <optional>
#include <vector>

#include <mayfly/error.hpp>

#include "image/elf_file.h"

namespace mayfly::core {

/// An ELF file's line table and unwinding tables, read by libdw. Addresses are the file's own.
///
/// Only failures need these, so libdw is loaded at the first one. A program then starts without it, and where it is
/// not installed the tables seem empty.
class DebugInfo {
 public:
  /// How to find the caller's frame. Offsets count from the stack pointer before the call.
  struct Unwinding {
    unsigned base_register;  // the stack pointer before the call is this register plus `base_offset`
    std::int64_t base_offset;
    std::optional<std::int64_t> saved_rbp;
    std::int64_t return_address;
  };

  /// Whether libdw is installed.
  static bool is_available();

  explicit DebugInfo(const ElfFile& file);

  /// The functions that are inlined at `address`, innermost first, and then `outermost`; all with files and lines.
  std::vector<Frame> frames_at(std::uint64_t address, Frame outermost) const;
  std::optional<Unwinding> unwinding(std::uint64_t address) const;

 private:
  std::optional<Dwarf_Die> unit_at(std::uint64_t address) const;

  std::vector<char> copy_;  // libelf may write to what it reads
  std::shared_ptr<Elf> elf_;
  std::shared_ptr<Dwarf> dwarf_;
  std::shared_ptr<Dwarf_CFI> call_frames_;
};

}  // namespace mayfly::core

#include "syscall/table.h"

#include <algorithm>
#include <array>

namespace mayfly::core::sys {
namespace {

struct LinuxSyscall {
  std::uint64_t number;
  std::string_view name;
};

constexpr LinuxSyscall linux_syscalls[] = {
#include "linux_syscalls.inc"
};

constexpr std::array sections{
    &memory_section, &time_section, &identity_section, &signal_section,    &io_section,     &descriptor_section,
    &poll_section,   &open_section, &status_section,   &directory_section, &socket_section,
};

constexpr std::size_t number_limit = std::ranges::max(linux_syscalls, {}, &LinuxSyscall::number).number + 1;

}  // namespace

std::span<const Section* const> table() { return sections; }

const Row* find_row(std::uint64_t number) {
  static const auto by_number = [] {
    std::array<const Row*, number_limit> rows{};
    for (const Section* section : sections) {
      for (const Row& row : section->rows) rows.at(row.number) = &row;
    }
    return rows;
  }();
  return number < by_number.size() ? by_number[number] : nullptr;
}

std::string_view syscall_name(std::uint64_t number) {
  const auto* found = std::ranges::find(linux_syscalls, number, &LinuxSyscall::number);
  return found == std::end(linux_syscalls) ? "" : found->name;
}

std::optional<std::uint64_t> syscall_number(std::string_view name) {
  const auto* found = std::ranges::find(linux_syscalls, name, &LinuxSyscall::name);
  return found == std::end(linux_syscalls) ? std::nullopt : std::optional(found->number);
}

}  // namespace mayfly::core::sys

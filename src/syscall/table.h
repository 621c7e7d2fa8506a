// Each syscall that a guest can make is one row of one table. Marshalling, policy, tracing and docs/syscalls.md all
// derive from the row. A syscall with no row is denied.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "syscall/errors.h"

namespace mayfly::core::sys {

class Request;

/// How an argument is copied from the guest, and how it is printed.
enum class Kind : std::uint8_t { integer, offset, size, flags, mode, address, descriptor, directory, path };

/// What a guest needs before it may make a syscall.
enum class Right : std::uint8_t {
  none,     // it touches only the guest's own state, or a descriptor that the guest holds
  named,    // syscall:NAME
  stat,     // stat: for the path, which any rule for that path or one below it includes
  read,     // read: for the path
  write,    // write: for the path
  arrange,  // write: for the directory of each path, so that no link can take the place of a rule's own path
  open,     // read or write, as its flags say
  network,  // any connect: or listen: rule
  connect,  // connect: for the address, if it names one
  listen,   // listen: for the address
};

struct Row {
  std::uint64_t number;  // on x86-64
  Right right;
  std::span<const Kind> arguments;
  Reply (*handler)(Request&);
  std::string_view note;  // how it differs from Linux
};

/// The rows on one subject, which are written beside their handlers.
struct Section {
  std::string_view title;
  std::span<const Row> rows;
};

std::span<const Section* const> table();

/// Null if the table has no such row.
const Row* find_row(std::uint64_t number);

/// Linux's name for a syscall, or empty. WALI imports it under this name, after "SYS_".
std::string_view syscall_name(std::uint64_t number);
std::optional<std::uint64_t> syscall_number(std::string_view name);

extern const Section memory_section;
extern const Section time_section;
extern const Section identity_section;
extern const Section signal_section;
extern const Section io_section;
extern const Section descriptor_section;
extern const Section poll_section;
extern const Section open_section;
extern const Section status_section;
extern const Section directory_section;
extern const Section socket_section;

}  // namespace mayfly::core::sys

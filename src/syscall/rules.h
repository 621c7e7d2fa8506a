#pragma once

#include <sys/socket.h>

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace mayfly::core::sys {

/// An IPv6 address, or an IPv4 address in its mapped form, so that each host has one spelling.
using Host = std::array<std::uint8_t, 16>;

/// One rule of a policy. What a syscall needs is also a Rule: the narrowest that would allow it.
struct Rule {
  enum class Verb : std::uint8_t { all, stdio, stat, read, write, connect, listen, spawn, syscall };

  /// Resolves the links in a path, and a host's name. Fails with Status::bad_argument.
  static Rule parse(std::string_view text);

  /// What it takes to connect to an IPv4 or IPv6 address, or to listen on it.
  static Rule for_address(Verb verb, const sockaddr_storage& address);

  /// Whether this rule allows all that `needed` does, counts aside.
  bool covers(const Rule& needed) const;

  /// As a user would write it.
  std::string text() const;

  Verb verb;
  std::string subject;                // a path with no links in it, or a syscall's name
  std::vector<Host> hosts;            // none means any
  std::optional<std::uint16_t> port;  // nothing means any
  std::optional<std::uint64_t> count;
};

}  // namespace mayfly::core::sys

#include "syscall/rules.h"

#include <arpa/inet.h>
#include <netdb.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <filesystem>
#include <memory>

#include "base/failure.h"
#include "syscall/paths.h"
#include "syscall/table.h"

namespace mayfly::core::sys {
namespace {

using Verb = Rule::Verb;

// In Verb's order.
constexpr std::array<std::string_view, 9> verbs{"all",     "stdio",  "stat",  "read",   "write",
                                                "connect", "listen", "spawn", "syscall"};

constexpr std::array<std::uint8_t, 12> ipv4_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xff, 0xff};

bool takes_path(Verb verb) { return verb == Verb::stat || verb == Verb::read || verb == Verb::write; }
bool takes_address(Verb verb) { return verb == Verb::connect || verb == Verb::listen; }

[[noreturn]] void reject(const std::string& reason) { throw std::invalid_argument(reason); }

template <class T>
std::optional<T> to_number(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

/// Takes the text before the first colon, and the colon, off `text`.
std::string_view take_word(std::string_view& text) {
  const std::string_view word = text.substr(0, text.find(':'));
  text.remove_prefix(std::min(word.size() + 1, text.size()));
  return word;
}

std::optional<std::uint64_t> to_count(std::string_view word) {
  if (word == "once") return 1;
  return word.ends_with('x') ? to_number<std::uint64_t>(word.substr(0, word.size() - 1)) : std::nullopt;
}

std::string parse_path(std::string_view path) {
  try {
    const std::string start = path.starts_with('/') ? "/" : std::filesystem::current_path();
    std::string real = real_path(start, path, LastLink::follow);
    forbid_kernel_paths(real);
    return real;
  } catch (const Denial& denial) {
    reject(denial.reason);
  } catch (const Errno& error) {
    reject(std::generic_category().message(error.number));
  }
}

std::vector<Host> look_up(const std::string& name) {
  const addrinfo wanted{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (const int error = getaddrinfo(name.c_str(), nullptr, &wanted, &first)) {
    reject(formatted("cannot find the host {:?}: {}", name, gai_strerror(error)));
  }
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first, freeaddrinfo);
  std::vector<Host> hosts;
  for (const addrinfo* found = first; found; found = found->ai_next) {
    sockaddr_storage address{};
    std::memcpy(&address, found->ai_addr, found->ai_addrlen);
    hosts.push_back(Rule::for_address(Verb::connect, address).hosts.front());
  }
  return hosts;
}

void parse_address(std::string_view address, Rule& rule) {
  const std::size_t colon = address.rfind(':');
  if (colon == std::string_view::npos || colon == 0) reject("it needs HOST:PORT, and either may be *");
  std::string_view host = address.substr(0, colon);
  const std::string_view port = address.substr(colon + 1);
  rule.port = to_number<std::uint16_t>(port);
  if (!rule.port && port != "*") reject("a port is a number up to 65535, or *");
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.contains(':')) {
    reject("an IPv6 address goes in brackets");
  }
  if (host != "*") rule.hosts = look_up(std::string(host));
}

std::string parse_syscall(std::string_view name) {
  const std::optional<std::uint64_t> number = syscall_number(name);
  if (!number) reject("Linux has no such syscall");
  const Row* row = find_row(*number);
  if (!row) reject("guests cannot make this syscall");
  if (row->right >= Right::network) reject("this syscall is allowed by a connect: or listen: rule");
  if (row->right >= Right::stat) reject("this syscall is allowed by a read: or write: rule");
  return std::string(name);
}

Rule parse_rule(std::string_view text) {
  if (text.contains('\0')) reject("it holds a NUL");
  const bool ends_in_colon = text.ends_with(':');
  std::string_view word = take_word(text);
  const std::optional<std::uint64_t> count = to_count(word);
  if (count) word = take_word(text);
  const auto* verb = std::ranges::find(verbs, word);
  if (verb == verbs.end()) {
    reject(
        "the rules are stdio, read:PATH, write:PATH, stat:PATH, connect:HOST:PORT, listen:HOST:PORT, spawn, "
        "syscall:NAME and all");
  }

  Rule rule{.verb = static_cast<Verb>(verb - verbs.begin()), .count = count};
  if (count && (rule.verb == Verb::all || rule.verb == Verb::stdio || rule.verb == Verb::stat)) {
    reject(formatted("{} takes no count", word));
  }
  if (takes_path(rule.verb)) {
    if (text.empty()) reject("it needs a path");
    rule.subject = parse_path(text);
  } else if (takes_address(rule.verb)) {
    parse_address(text, rule);
  } else if (rule.verb == Verb::syscall) {
    rule.subject = parse_syscall(text);
  } else if (!text.empty() || ends_in_colon) {
    reject(formatted("nothing follows {}", word));
  }
  return rule;
}

std::string host_text(const Host& host) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  if (std::ranges::equal(std::span(host).first(ipv4_prefix.size()), ipv4_prefix)) {
    return inet_ntop(AF_INET, &host[ipv4_prefix.size()], text.data(), text.size());
  }
  return formatted("[{}]", inet_ntop(AF_INET6, host.data(), text.data(), text.size()));
}

}  // namespace

Rule Rule::parse(std::string_view text) {
  try {
    return parse_rule(text);
  } catch (const std::invalid_argument& reason) {
    fail(Status::bad_argument, "bad rule {:?}: {}", text, reason.what());
  }
}

Rule Rule::for_address(Verb verb, const sockaddr_storage& address) {
  Host host{};
  sockaddr_in6 six{};
  sockaddr_in four{};
  std::memcpy(&six, &address, sizeof six);
  std::memcpy(&four, &address, sizeof four);
  if (address.ss_family == AF_INET6) {
    std::memcpy(host.data(), &six.sin6_addr, host.size());
  } else {
    std::memcpy(std::ranges::copy(ipv4_prefix, host.data()).out, &four.sin_addr, sizeof four.sin_addr);
  }
  return {.verb = verb, .hosts = {host}, .port = ntohs(four.sin_port)};  // both keep the port in the same place
}

bool Rule::covers(const Rule& needed) const {
  if (verb == Verb::all) return true;
  if (takes_path(verb) && takes_path(needed.verb)) {
    if (needed.verb == Verb::stat && is_within(subject, needed.subject)) return true;
    return verb != Verb::stat && verb >= needed.verb && is_within(needed.subject, subject);
  }
  if (verb != needed.verb || subject != needed.subject || (port && port != needed.port)) return false;
  const auto is_listed = [&](const Host& host) { return std::ranges::count(hosts, host) != 0; };
  return hosts.empty() || (!needed.hosts.empty() && std::ranges::all_of(needed.hosts, is_listed));
}

std::string Rule::text() const {
  std::string text(verbs.at(static_cast<std::size_t>(verb)));
  if (count) text = (count == 1 ? "once:" : formatted("{}x:", *count)) + text;
  if (!takes_address(verb)) return subject.empty() ? text : formatted("{}:{}", text, subject);
  return formatted("{}:{}:{}", text, hosts.empty() ? "*" : host_text(hosts.front()),
                   port ? std::to_string(*port) : "*");
}

}  // namespace mayfly::core::sys

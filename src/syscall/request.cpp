#include "syscall/request.h"

#include <sys/syscall.h>

#include <algorithm>
#include <climits>

#include "base/failure.h"

namespace mayfly::core::sys {
namespace {

template <class Callback, class... Arguments>
auto call_back(const Callback& callback, const Arguments&... arguments) {
  try {
    return callback(arguments...);
  } catch (const std::exception& thrown) {
    fail(Status::host_error, "a callback of the policy threw: {}", thrown.what());
  } catch (...) {
    fail(Status::host_error, "a callback of the policy threw");
  }
}

template <class Copy>
bool addressable(Copy copy) {
  try {
    copy();
    return true;
  } catch (const BadAddress&) {
    return false;
  }
}

}  // namespace

Request::Request(const Syscall& syscall, const CallingGuest& guest, Process& caller)
    : process(caller),
      memory(guest.memory),
      space(guest.space),
      syscall_(syscall),
      row_(find_row(syscall.number)),
      interrupt_(guest.interrupt),
      context_(guest.context) {}

Reply Request::run() {
  const Policy& policy = process.charter.policy;
  SyscallOutcome outcome;
  std::exception_ptr ending;
  try {
    outcome.result = dispatch();
  } catch (const Errno& error) {
    outcome.result = -error.number;
  } catch (const BadAddress&) {
    outcome.result = -EFAULT;
  } catch (const Denial& denial) {
    outcome.denial = denial.reason;
    if (policy.denial_errno != 0) outcome.result = -(denial.number != 0 ? denial.number : policy.denial_errno);
  } catch (const Failure&) {
    ending = std::current_exception();
  }
  if (policy.trace) call_back(policy.trace, *this, outcome);
  if (ending) std::rethrow_exception(ending);
  if (!outcome.result) fail(Status::denied, "the guest was denied {}: {}", text(), outcome.denial);
  return *outcome.result;
}

Reply Request::dispatch() {
  if (row_) copy_paths();
  if (const auto& emulate = process.charter.policy.emulate) {
    if (const auto result = call_back(emulate, *this)) return *result;
  }
  if (!row_) forbid("this syscall", ENOSYS);
  if (row_->right == Right::named) authorize({Rule::Verb::syscall, std::string(name())});
  if (row_->right == Right::network) require_network();
  return row_->handler(*this);
}

void Request::copy_paths() {
  for (std::size_t index = 0; index < row_->arguments.size(); ++index) {
    const GuestAddress address{arguments()[index]};
    if (row_->arguments[index] != Kind::path) continue;
    if (raw(address) == 0 && row_->number == SYS_utimensat) continue;  // which then acts on its descriptor
    std::optional<std::string> copy = memory.read_string(address, PATH_MAX - 1);
    if (!copy) throw Errno(ENAMETOOLONG);
    paths_[index] = std::move(*copy);
  }
}

const Rule* Request::authorize(const Rule& needed) {
  const Rule* counted = nullptr;
  const Rule* spent = nullptr;
  for (const Rule& rule : process.charter.rules) {
    if (!rule.covers(needed)) continue;
    if (!rule.count || &rule == counted_ || needed.verb == Rule::Verb::stat) return &rule;
    (process.uses[&rule] < *rule.count ? counted : spent) = &rule;
  }
  if (counted) {
    ++process.uses[counted];
    return counted_ = counted;
  }
  if (is_granted(needed)) return nullptr;
  if (spent) throw Denial(formatted("the rule {:?} is used up", spent->text()));
  throw Denial(formatted("the rule {:?} would allow it", needed.text()));
}

bool Request::is_covered(const Rule& needed) const {
  return std::ranges::any_of(process.charter.rules, [&](const Rule& rule) { return rule.covers(needed); });
}

bool Request::is_granted(const Rule& needed) const {
  const auto& decide = process.charter.policy.decide;
  return decide && call_back(decide, *this, needed.text());
}

// A new socket reaches nothing, so a callback is asked only once there is an address.
void Request::require_network() const {
  using enum Rule::Verb;
  const auto gives_network = [](const Rule& rule) {
    return rule.verb == all || rule.verb == connect || rule.verb == listen;
  };
  if (process.charter.policy.decide || std::ranges::any_of(process.charter.rules, gives_network)) return;
  throw Denial(R"(a rule "connect:HOST:PORT" or "listen:HOST:PORT" would allow it)");
}

void Request::charge(std::uint64_t bytes) {
  const std::uint64_t limit = process.charter.policy.max_written_bytes;
  if (bytes > limit - process.call.written_bytes) {
    throw Denial(formatted("a call may write at most {}", size_text(limit)), EDQUOT);
  }
  process.call.written_bytes += bytes;
}

int Request::wait(std::span<pollfd> descriptors, Timeout timeout) {
  process.earlier_cpu_time = process.cpu_time();
  process.call.running_since.reset();
  const int ready = interrupt_.poll(descriptors, timeout);
  process.call.running_since = CallTally::Clock::now();
  return ready;
}

Reply Request::retry(Reply busy, const std::function<Reply()>& attempt) {
  using namespace std::chrono_literals;
  for (auto pause = 100us;; pause = std::min<std::chrono::microseconds>(2 * pause, 20ms)) {
    if (const Reply result = attempt(); result != busy) return result;
    wait({}, pause);
  }
}

Reply Request::add_pair(GuestAddress into, std::array<int, 2> host_ends, OpenFile::Manner manner,
                        std::array<int, 2> flags) {
  std::array ends{Descriptor(host_ends[0]), Descriptor(host_ends[1])};
  const int first = process.files.next_free();
  memory.store(into, std::array{first, process.files.next_free(first + 1)});
  for (const int end : {0, 1}) process.files.add(std::move(ends[end]), manner, flags[end]);
  return 0;
}

bool Request::read(std::uint64_t address, std::span<std::byte> into) const {
  return addressable([&] { memory.read(GuestAddress{address}, into); });
}

bool Request::write(std::uint64_t address, std::span<const std::byte> bytes) const {
  return addressable([&] { memory.write(GuestAddress{address}, bytes); });
}

std::string Request::text() const {
  if (name().empty()) return formatted("syscall {}", syscall_.number);
  if (!row_) return formatted("{}(...)", name());
  std::string list;
  for (std::size_t index = 0; index < row_->arguments.size(); ++index) {
    list += (index == 0 ? "" : ", ") + argument_text(index);
  }
  return formatted("{}({})", name(), list);
}

std::string Request::argument_text(std::size_t index) const {
  const std::uint64_t value = arguments()[index];
  switch (row_->arguments[index]) {
    case Kind::directory:
      if (static_cast<int>(value) == AT_FDCWD) return "AT_FDCWD";
      [[fallthrough]];
    case Kind::integer:
    case Kind::descriptor:
      return std::to_string(static_cast<int>(value));
    case Kind::offset:
      return std::to_string(static_cast<std::int64_t>(value));
    case Kind::size:
      return std::to_string(value);
    case Kind::flags:
      return formatted("{:#x}", static_cast<std::uint32_t>(value));
    case Kind::mode:
      return formatted("{:#o}", static_cast<std::uint16_t>(value));
    case Kind::address:
      return value == 0 ? "NULL" : formatted("{:#x}", value);
    case Kind::path:
      return value == 0 ? "NULL" : formatted("{:?}", paths_[index]);
  }
  std::unreachable();
}

}  // namespace mayfly::core::sys

#pragma once

#include <poll.h>

#include <array>
#include <functional>
#include <span>
#include <string>

#include <mayfly/policy.hpp>

#include "syscall/duration.h"
#include "syscall/process.h"
#include "syscall/table.h"
#include "syscall/virtual_process.h"

namespace mayfly::core::sys {

/// One syscall in progress: all that its handler may use.
class Request final : public SyscallRequest {
 public:
  Request(const Syscall& syscall, const CallingGuest& guest, Process& caller);

  /// Copies the arguments, consults the policy, and runs the handler.
  Reply run();

  std::string_view name() const override { return syscall_name(syscall_.number); }
  const std::array<std::uint64_t, 6>& arguments() const override { return syscall_.arguments; }
  std::string_view path(std::size_t index) const override { return paths_.at(index); }
  std::string text() const override;
  const std::any& context() const override { return context_; }
  bool read(std::uint64_t address, std::span<std::byte> into) const override;
  bool write(std::uint64_t address, std::span<const std::byte> bytes) const override;

  const std::string& copied_path(std::size_t index) const { return paths_[index]; }
  Right right() const { return row_->right; }

  /// Throws a Denial unless the policy allows `needed`. Gives the rule that does, or null if the callback did.
  const Rule* authorize(const Rule& needed);

  /// Whether a rule covers `needed`. This uses up no count, and asks no callback.
  bool is_covered(const Rule& needed) const;
  /// Whether the policy's callback allows `needed`.
  bool is_granted(const Rule& needed) const;

  /// Counts bytes against the limit on what a call writes, or throws a Denial if there are too many.
  void charge(std::uint64_t bytes);

  /// The one place where a syscall blocks. As poll(2), but a deadline or a cancel ends it, by throwing.
  int wait(std::span<pollfd> descriptors, Timeout timeout);

  /// Waits for what cannot be polled, by repeating `attempt` for as long as it gives `busy`.
  Reply retry(Reply busy, const std::function<Reply()>& attempt);

  /// Gives the guest both ends of a new pipe or socket pair, or neither.
  Reply add_pair(GuestAddress into, std::array<int, 2> host_ends, OpenFile::Manner manner, std::array<int, 2> flags);

  /// Stores a result that the guest need not have asked for.
  template <class T>
  void store_if_asked(GuestAddress to, const T& value) {
    if (raw(to) != 0) memory.store(to, value);
  }

  Process& process;
  GuestMemory& memory;
  AddressSpace& space;
  const Interrupt& interrupt() const { return interrupt_; }

 private:
  Reply dispatch();
  void copy_paths();
  void require_network() const;
  std::string argument_text(std::size_t index) const;

  Syscall syscall_;
  const Row* row_;
  Interrupt& interrupt_;
  const std::any& context_;
  std::array<std::string, 6> paths_;
  const Rule* counted_ = nullptr;  // a syscall with two paths uses a rule once
};

}  // namespace mayfly::core::sys

// The process's one budget. Whatever holds memory, descriptors or a shell for guests holds a Charge for it.
#pragma once

#include <cstddef>
#include <string>
#include <utility>

#include <mayfly/runtime.hpp>

namespace mayfly::core {

/// Sets how the budget frees something idle. The function says whether it found anything.
void on_budget_full(bool (*evict)());

class Interrupt;

/// While one of these lives, this thread waits for room only until its call is interrupted.
class Impatience {
 public:
  explicit Impatience(const Interrupt& interrupt);
  Impatience(const Impatience&) = delete;
  Impatience& operator=(const Impatience&) = delete;
  ~Impatience();

 private:
  const Interrupt* outer_;
};

class Charge {
 public:
  Charge() = default;
  explicit Charge(Usage amount) { add(amount); }
  Charge(Charge&& other) noexcept : amount_(std::exchange(other.amount_, {})) {}
  Charge& operator=(Charge other) noexcept {
    std::swap(amount_, other.amount_);
    return *this;
  }
  ~Charge();

  /// Takes more if there is room now.
  bool try_add(Usage more);
  /// Takes more if there is room once enough that is idle has gone.
  bool try_add_evicting(Usage more);
  /// Takes more: evicts, waits, and in the end fails with Status::busy.
  void add(Usage more);
  /// Corrects the memory to what is really held, room or no room.
  void settle_memory(std::size_t bytes);
  std::size_t memory_bytes() const { return amount_.memory_bytes; }

 private:
  Usage amount_;
};

/// Fails with Status::busy, and says what there is no room for.
[[noreturn]] void fail_busy(Usage wanted);

}  // namespace mayfly::core

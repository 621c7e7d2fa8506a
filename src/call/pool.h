#pragma once

#include <cstddef>
#include <memory>

#include "call/deadline.h"
#include "call/shell.h"

/// The process's idle shells, each reset and ready for the snapshot that it last served.
namespace mayfly::core::pool {

struct Shelf;

struct Return {
  void operator()(Shell* shell) const noexcept;
  Shelf* shelf = nullptr;
};

/// A shell that is in use. It is reset, and goes back to the pool, when the lease ends.
using Lease = std::unique_ptr<Shell, Return>;

/// While one of these lives, the pool keeps shells for a saved guest. Afterwards it gives them to others.
class Customer {
 public:
  explicit Customer(SavedGuest guest);
  Customer(const Customer&) = delete;
  Customer& operator=(const Customer&) = delete;
  ~Customer();

  /// A shell in the guest's state, to be returned while this object lives. If the budget is full, callers wait in turn.
  Lease lease(const Deadline& deadline) const;
  /// Keeps this many shells however long they are idle, unless the budget needs them.
  void keep(std::size_t shells) const;

 private:
  std::shared_ptr<const SavedGuest> guest_;
  std::shared_ptr<Shelf> shelf_;
};

}  // namespace mayfly::core::pool

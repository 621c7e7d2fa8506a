#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "call/deadline.h"
#include "call/shell.h"

/// The process's idle shells and tenants, each ready for the snapshot that it last served.
namespace mayfly::core::pool {

struct Shelf;

/// While one of these lives, the pool keeps idle items for its owner: until they go stale, or the budget needs them.
class Rack {
 public:
  Rack();
  Rack(const Rack&) = delete;
  Rack& operator=(const Rack&) = delete;
  ~Rack() { close(); }

  void put(std::unique_ptr<Item> item) const noexcept;
  /// Null if there is none.
  std::unique_ptr<Item> take() const;
  /// Keeps this many however long they are idle, unless the budget needs them. At first it keeps one.
  void keep(std::size_t items) const;

 private:
  friend class Customer;
  std::vector<std::unique_ptr<Item>> close() noexcept;

  std::shared_ptr<Shelf> shelf_;
};

struct Return {
  void operator()(Shell* shell) const noexcept;
  const Rack* rack = nullptr;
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
  void keep(std::size_t shells) const { rack_.keep(shells); }

 private:
  std::shared_ptr<const SavedGuest> guest_;
  Rack rack_;
};

}  // namespace mayfly::core::pool

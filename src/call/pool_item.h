#pragma once

namespace mayfly::core::pool {

/// Something that is dear to make, and so is kept while it is idle.
class Item {
 public:
  Item() = default;
  Item(const Item&) = delete;
  Item& operator=(const Item&) = delete;
  virtual ~Item() = default;

  /// Gives back what memory it can, after it has been idle for long.
  virtual void shed() = 0;
};

}  // namespace mayfly::core::pool

#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "wasm/guest.h"

namespace mayfly::core::wasm {

/// The guests of tenants that trust each other enough to share one, and that fit the same slots.
class Group {
 public:
  /// A guest whose turn this thread has, and slots in it.
  struct Place {
    std::shared_ptr<Guest> guest;
    Turns::Turn turn;
    Slots slots;
  };

  /// The group of this name whose slots can hold a memory of this size. One with no name is new.
  static std::shared_ptr<Group> find(const std::string& name, std::uint64_t largest_memory);

  explicit Group(const SlotLayout& layout) : layout_(layout) {}

  /// In a guest that is neither busy nor full, which is new if need be. A guest lasts as long as it has tenants.
  /// Nothing if the budget has no room for a new one.
  std::optional<Place> place(std::uint32_t memories);

  const SlotLayout& layout() const { return layout_; }

 private:
  SlotLayout layout_;
  std::vector<std::weak_ptr<Guest>> guests_;  // under the process mutex
};

/// The slots that a guest with this many keys has, for memories of up to this size.
SlotLayout slots_for(std::uint64_t largest_memory, unsigned keys);

}  // namespace mayfly::core::wasm

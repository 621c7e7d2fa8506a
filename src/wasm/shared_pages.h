#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "vm/address.h"

namespace mayfly::core::wasm {

/// The sparse addresses for what tenants share. Their slots take the rest.
inline constexpr Range shared_addresses{GuestAddress{1ULL << 40}, GuestAddress{2ULL << 40}};

/// Read-only pages that have one address in every guest: a module's code, or the contents of a tenant's snapshot.
class SharedPages {
 public:
  struct Part {
    std::uint64_t offset;
    std::span<const std::byte> bytes;
    Access access;
  };

  /// `owner` keeps the parts' bytes alive.
  SharedPages(std::vector<Part> parts, std::shared_ptr<const void> owner);
  SharedPages(const SharedPages&) = delete;
  SharedPages& operator=(const SharedPages&) = delete;
  ~SharedPages();

  Range range() const { return range_; }
  const std::vector<Part>& parts() const { return parts_; }

 private:
  std::vector<Part> parts_;
  std::shared_ptr<const void> owner_;
  Range range_;
};

}  // namespace mayfly::core::wasm

// The bits of an x86-64 page table's entries.
#pragma once

#include <cstdint>

#include "vm/address.h"

namespace mayfly::core::kvm {

/// Guest address A is at physical address A + this, clear of the addresses that KVM and the APIC claim.
inline constexpr std::uint64_t memory_base = 4ULL << 30;

inline constexpr std::uint64_t fan_out = 512;

inline constexpr std::uint64_t present = 1 << 0;
inline constexpr std::uint64_t writable = 1 << 1;
inline constexpr std::uint64_t user = 1 << 2;
inline constexpr std::uint64_t accessed = 1 << 5;
inline constexpr std::uint64_t dirty = 1 << 6;
inline constexpr std::uint64_t frame_bits = 0x000ffffffffff000;
inline constexpr int key_shift = 59;
inline constexpr std::uint64_t no_execute = 1ULL << 63;

constexpr std::uint64_t link_to(std::uint64_t frame) {
  return frame * page_size | present | writable | user | accessed;
}

/// Pages are born accessed, which saves the processor a write and lets a shadow MMU map neighbours together.
constexpr std::uint64_t flags_for(Access access) {
  switch (access) {
    case Access::read:
      return present | accessed | user | no_execute;
    case Access::read_write:
      return present | accessed | user | no_execute | writable;
    case Access::read_execute:
      return present | accessed | user;
    default:
      return no_execute;
  }
}

}  // namespace mayfly::core::kvm

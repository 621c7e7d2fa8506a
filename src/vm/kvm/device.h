#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>

#include "base/descriptor.h"
#include "vm/kvm/linux_kvm.h"

namespace mayfly::core::kvm {

/// /dev/kvm, and what it offers.
class Device {
 public:
  /// Fails with Status::unavailable, and says how to mend that, unless this KVM can run guests.
  static const Device& get();

  Descriptor create_vm() const;

  const kvm_cpuid2* cpuid() const { return reinterpret_cast<const kvm_cpuid2*>(&cpuid_); }
  std::size_t run_area_size() const { return run_area_size_; }
  /// As much of the host's XCR0 as a guest can have. Any difference makes each exit dearer.
  std::uint64_t xcr0() const;
  /// This makes a VM to find out, so keep the answer.
  bool has_protection_keys() const;
  /// Which kind of KVM this is.
  static std::string summary();

 private:
  Device();
  kvm_cpuid_entry2 leaf(std::uint32_t function) const;

  Descriptor file_;
  std::size_t run_area_size_ = 0;
  struct {
    std::uint32_t count = 256;
    std::uint32_t padding = 0;
    std::array<kvm_cpuid_entry2, 256> entries{};
  } cpuid_;
};

/// Makes host memory a VM's physical memory.
void add_slot(const Descriptor& vm, std::uint32_t number, std::uint64_t physical_address, std::span<std::byte> memory);

}  // namespace mayfly::core::kvm

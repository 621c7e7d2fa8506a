#pragma once

#include <cstdint>

#include "base/descriptor.h"
#include "base/mapping.h"
#include "vm/kvm/kick.h"
#include "vm/kvm/linux_kvm.h"

namespace mayfly::core::kvm {

/// A virtual processor in 64-bit ring 3.
class Vcpu {
 public:
  Vcpu(const Descriptor& vm, std::uint64_t page_table_root, bool with_keys);

  /// Runs until the next exit, and gives KVM's account of it. After a stop, the reason is KVM_EXIT_INTR.
  const kvm_run& run();
  /// KVM_RUN and nothing else.
  void run_bare() const;

  /// From any thread. Lasts until `withdraw_stop`.
  void stop();
  bool withdraw_stop();

  /// As of the last exit.
  const kvm_regs& registers() const { return area().s.regs.regs; }
  std::uint64_t fault_address() const;

  /// Moves to `rip`, with the other general registers and the flags clear. This takes no syscall.
  void jump(std::uint64_t rip);
  /// Goes back to ring 3, with no exception pending.
  void reset_privileged_state();

 private:
  kvm_run& area() const { return *reinterpret_cast<kvm_run*>(run_area_.bytes().data()); }
  void control(unsigned long request, const void* argument, const char* operation) const;
  void set_up_long_mode(std::uint64_t page_table_root, bool with_keys);
  void set_up_syscall();
  void share_time_stamp_counter();

  Descriptor file_;
  Mapping run_area_;
  kvm_sregs special_{};
  Kicker kicker_;
};

}  // namespace mayfly::core::kvm

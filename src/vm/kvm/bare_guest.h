#pragma once

#include "base/stopwatch.h"
#include "layout.h"
#include "vm/kvm/device.h"
#include "vm/kvm/page_tables.h"
#include "vm/kvm/vcpu.h"

namespace mayfly::core::kvm {

/// A guest that does nothing but exit: the least that any call into a VM can cost.
class BareGuest {
 public:
  BareGuest() {
    add_slot(vm_, 0, 0, tables_.physical_memory());
    vcpu_.jump(MAYFLY_KVM_BARE_LOOP);
  }

  void enter_and_exit() const { vcpu_.run_bare(); }

 private:
  PageTables tables_{1 << 30};
  Descriptor vm_ = Device::get().create_vm();
  Vcpu vcpu_{vm_, PageTables::root(), false};
};

inline double bare_exit_microseconds() {
  const BareGuest guest;
  return median_microseconds([&] { guest.enter_and_exit(); });
}

}  // namespace mayfly::core::kvm

#include "vm/backend.h"

#include "base/failure.h"
#include "vm/kvm/kvm_machine.h"

namespace mayfly {

Result<BackendChoice> backend() {
  return core::guarded([] { return BackendChoice{Backend::kvm, core::kvm::Device::get().summary()}; });
}

std::unique_ptr<core::Machine> core::create_machine(std::uint64_t capacity) { return kvm::create_machine(capacity); }

}  // namespace mayfly

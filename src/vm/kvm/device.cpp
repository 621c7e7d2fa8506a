#include "vm/kvm/device.h"

#include <asm/processor-flags.h>
#include <cpuid.h>
#include <fcntl.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <span>
#include <system_error>

#include "base/failure.h"

namespace mayfly::core::kvm {
namespace {

[[noreturn]] void fail_to_open(int error) {
  if (error == EMFILE || error == ENFILE || error == ENOMEM) fail_system("open /dev/kvm", error);
  const char* remedy = "enable virtualisation in the firmware or for this VM; give a container --device /dev/kvm";
  if (error == EACCES) remedy = "join the group that owns it (usually `sudo usermod -aG kvm $USER`) and log in again";
  fail(Status::unavailable, "cannot open /dev/kvm: {}; {}", std::generic_category().message(error), remedy);
}

void require(bool offered, const char* feature) {
  if (!offered) fail(Status::unavailable, "this KVM does not offer {}", feature);
}

bool has_module(const char* name) { return access(formatted("/sys/module/{}", name).c_str(), F_OK) == 0; }

bool is_virtual_machine() {
  std::array<unsigned, 4> registers{};
  __get_cpuid(1, registers.data(), &registers[1], &registers[2], &registers[3]);
  return registers[2] >> 31;
}

}  // namespace

const Device& Device::get() {
  static const Device* const device = new Device;  // never destroyed: calls may outlast main
  return *device;
}

Device::Device() : file_(open("/dev/kvm", O_RDWR | O_CLOEXEC)) {
  if (!file_) fail_to_open(errno);
  require(ioctl(file_.get(), KVM_GET_API_VERSION, 0) == KVM_API_VERSION, "version 12 of its API");
  require(ioctl(file_.get(), KVM_CHECK_EXTENSION, KVM_CAP_IMMEDIATE_EXIT) > 0, "KVM_CAP_IMMEDIATE_EXIT");
  require(ioctl(file_.get(), KVM_CHECK_EXTENSION, KVM_CAP_SYNC_REGS) > 0, "KVM_CAP_SYNC_REGS");
  run_area_size_ = check(ioctl(file_.get(), KVM_GET_VCPU_MMAP_SIZE, 0), "ask KVM for the size of its run area");
  // PVM leaves XSAVE and FSGSBASE out of this list, though they work.
  check(ioctl(file_.get(), KVM_GET_SUPPORTED_CPUID, &cpuid_), "ask KVM for its CPU features");
}

Descriptor Device::create_vm() const {
  // KVM gives up if a signal arrives meanwhile. Its descriptors are close-on-exec from birth.
  return Descriptor(check(static_cast<int>(TEMP_FAILURE_RETRY(ioctl(file_.get(), KVM_CREATE_VM, 0))), "create a VM"));
}

kvm_cpuid_entry2 Device::leaf(std::uint32_t function) const {
  const auto entries = std::span(cpuid_.entries).first(cpuid_.count);
  const auto found = std::ranges::find_if(
      entries, [&](const kvm_cpuid_entry2& entry) { return entry.function == function && entry.index == 0; });
  return found == entries.end() ? kvm_cpuid_entry2{} : *found;
}

std::uint64_t Device::xcr0() const {
  constexpr std::uint32_t without_mpx_and_amx = 0x2e7;
  std::uint32_t host = 0;
  asm("xgetbv" : "=a"(host) : "c"(0) : "edx");
  return host & leaf(0xd).eax & without_mpx_and_amx;
}

// PVM lists them among its features, and then refuses to turn them on.
bool Device::has_protection_keys() const {
  if (!(leaf(7).ecx & bit_PKU)) return false;
  const Descriptor vm = create_vm();
  const Descriptor vcpu(check(ioctl(vm.get(), KVM_CREATE_VCPU, 0), "create a vCPU"));
  kvm_sregs special{};
  check(ioctl(vcpu.get(), KVM_SET_CPUID2, cpuid()), "set a vCPU's features");
  check(ioctl(vcpu.get(), KVM_GET_SREGS, &special), "read a vCPU's special registers");
  special.cr4 |= X86_CR4_PKE;
  return ioctl(vcpu.get(), KVM_SET_SREGS, &special) == 0;
}

std::string Device::summary() {
  const char* extensions = has_module("kvm_intel") ? "VT-x" : "SVM";
  if (!has_module("kvm_intel") && !has_module("kvm_amd"))
    return has_module("kvm_pvm") ? "KVM in software (PVM)" : "KVM";
  return formatted("KVM on {}{}", extensions, is_virtual_machine() ? ", nested in a VM" : " hardware");
}

void add_slot(const Descriptor& vm, std::uint32_t number, std::uint64_t physical_address, std::span<std::byte> memory) {
  const kvm_userspace_memory_region slot{.slot = number,
                                         .guest_phys_addr = physical_address,
                                         .memory_size = memory.size(),
                                         .userspace_addr = reinterpret_cast<std::uintptr_t>(memory.data())};
  check(ioctl(vm.get(), KVM_SET_USER_MEMORY_REGION, &slot), "give a VM memory");
}

}  // namespace mayfly::core::kvm

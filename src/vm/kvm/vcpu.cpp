#include "vm/kvm/vcpu.h"

#include <asm/processor-flags.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <array>
#include <atomic>

#include "base/failure.h"
#include "layout.h"
#include "vm/kvm/device.h"

namespace mayfly::core::kvm {
namespace {

constexpr std::uint64_t cr0 = 0x80050033;  // PG AM WP NE ET MP PE
constexpr std::uint64_t cr4 = 0x50620;     // OSXSAVE FSGSBASE OSXMMEXCPT OSFXSR PAE
constexpr std::uint64_t efer = 0xd01;      // NXE LMA LME SCE

// Ring 3 may ring the doorbell by the TSS's I/O bitmap, which QEMU's emulator ignores, and by IOPL 3, which PVM does.
// That gives away nothing else, since there are no devices and no interrupts.
constexpr std::uint64_t initial_flags = 0x3202;
constexpr std::uint64_t flags_cleared_by_syscall = 0x44500;  // AC NT DF TF

constexpr std::uint32_t msr_star = 0xc0000081;
constexpr std::uint32_t msr_lstar = 0xc0000082;
constexpr std::uint32_t msr_syscall_mask = 0xc0000084;

}  // namespace

Vcpu::Vcpu(const Descriptor& vm, std::uint64_t page_table_root, bool with_keys)
    : file_(check(ioctl(vm.get(), KVM_CREATE_VCPU, 0), "create a vCPU")),
      run_area_(Device::get().run_area_size(), PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(), "a vCPU") {
  run_area_.keep_from_children();
  control(KVM_SET_CPUID2, Device::get().cpuid(), "set a vCPU's features");
  set_up_long_mode(page_table_root, with_keys);
  set_up_syscall();
  share_time_stamp_counter();
}

void Vcpu::control(unsigned long request, const void* argument, const char* operation) const {
  check(ioctl(file_.get(), request, argument), operation);
}

void Vcpu::set_up_long_mode(std::uint64_t page_table_root, bool with_keys) {
  control(KVM_GET_SREGS, &special_, "read a vCPU's special registers");
  special_.cr0 = cr0;
  special_.cr3 = page_table_root;
  special_.cr4 = cr4 | (with_keys ? X86_CR4_PKE : 0);
  special_.efer = efer;
  special_.cs = {
      .limit = ~0U, .selector = MAYFLY_RING3_CODE, .type = 11, .present = 1, .dpl = 3, .s = 1, .l = 1, .g = 1};
  special_.ss = {
      .limit = ~0U, .selector = MAYFLY_RING3_DATA, .type = 3, .present = 1, .dpl = 3, .db = 1, .s = 1, .g = 1};
  special_.ds = special_.es = special_.fs = special_.gs = special_.ldt = {.unusable = 1};
  special_.tr = {
      .base = MAYFLY_KVM_TSS, .limit = MAYFLY_KVM_IDT - MAYFLY_KVM_TSS - 1, .selector = 0x40, .type = 11, .present = 1};
  special_.gdt = {.base = MAYFLY_KVM_GDT, .limit = MAYFLY_RING3_CODE | 7};
  special_.idt = {.base = MAYFLY_KVM_IDT, .limit = MAYFLY_KVM_REPORT - MAYFLY_KVM_IDT - 1};
  reset_privileged_state();

  const kvm_xcrs extended{.nr_xcrs = 1, .xcrs = {{.value = Device::get().xcr0()}}};
  control(KVM_SET_XCRS, &extended, "set a vCPU's XCR0");
}

void Vcpu::set_up_syscall() {
  constexpr std::uint64_t sysret_base = MAYFLY_RING3_DATA - 8;
  const struct {
    std::uint32_t count = 3;
    std::uint32_t padding = 0;
    std::array<kvm_msr_entry, 3> entries{{
        {.index = msr_star, .data = sysret_base << 48 | std::uint64_t{MAYFLY_RING0_CODE} << 32},
        {.index = msr_lstar, .data = MAYFLY_GATE_BACKEND},
        {.index = msr_syscall_mask, .data = flags_cleared_by_syscall},
    }};
  } registers;
  if (check(ioctl(file_.get(), KVM_SET_MSRS, &registers), "set a vCPU's MSRs") != 3)
    fail(Status::unavailable, "this KVM does not offer the syscall instruction");
}

// Before Linux 5.16 this fails. The vDSO then finds the counter out of range, and asks the host for the time.
void Vcpu::share_time_stamp_counter() {
  const std::uint64_t offset = 0;
  const kvm_device_attr attribute{
      .group = KVM_VCPU_TSC_CTRL, .attr = KVM_VCPU_TSC_OFFSET, .addr = reinterpret_cast<std::uintptr_t>(&offset)};
  ioctl(file_.get(), KVM_SET_DEVICE_ATTR, &attribute);
}

void Vcpu::reset_privileged_state() {
  control(KVM_SET_SREGS, &special_, "set a vCPU's special registers");
  const kvm_vcpu_events none{.flags = KVM_VCPUEVENT_VALID_SHADOW};
  control(KVM_SET_VCPU_EVENTS, &none, "clear a vCPU's pending events");
}

// KVM applies these before it completes the last exit's `out`, which then leaves a changed rip alone.
void Vcpu::jump(std::uint64_t rip) {
  area().s.regs.regs = {.rip = rip, .rflags = initial_flags};
  area().kvm_dirty_regs = KVM_SYNC_X86_REGS;
}

std::uint64_t Vcpu::fault_address() const {
  kvm_sregs now{};
  control(KVM_GET_SREGS, &now, "read a vCPU's special registers");
  return now.cr2;
}

const kvm_run& Vcpu::run() {
  const Kicker::Target target(kicker_);
  area().kvm_valid_regs = KVM_SYNC_X86_REGS;
  if (ioctl(file_.get(), KVM_RUN, 0) < 0) {
    if (errno != EINTR && errno != EAGAIN) fail_system("run a vCPU");
    area().exit_reason = KVM_EXIT_INTR;
  }
  return area();
}

void Vcpu::run_bare() const { control(KVM_RUN, nullptr, "run a vCPU"); }

// The flag covers a thread that has yet to enter the guest, and the kick one that already has.
void Vcpu::stop() {
  std::atomic_ref(area().immediate_exit).store(1);
  kicker_.kick();
}

bool Vcpu::withdraw_stop() { return std::atomic_ref(area().immediate_exit).exchange(0); }

}  // namespace mayfly::core::kvm

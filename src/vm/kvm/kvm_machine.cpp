#include "vm/kvm/kvm_machine.h"

#include <sys/mman.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <optional>

#include "base/failure.h"
#include "layout.h"
#include "vm/kvm/page_entry.h"
#include "vm/kvm/page_tables.h"
#include "vm/kvm/sparse_tables.h"
#include "vm/kvm/vcpu.h"

namespace mayfly::core::kvm {
namespace {

// KVM keeps about 10 bytes for each page of a slot, used or not, so slots are added as the guest grows.
constexpr std::uint64_t least_slot_size = 16 << 20;
constexpr std::uint64_t most_slots = 470;  // the limit before Linux 5.12, less those for page tables

constexpr std::uint64_t trap_flag = 1 << 8;

/// What the processor and the stub push onto ring 0's stack.
struct ExceptionFrame {
  std::uint64_t vector, error_code, rip, cs, rflags, rsp, ss;
};

class KvmMachine final : public Machine {
 public:
  KvmMachine(std::uint64_t capacity, bool with_keys)
      : memory_(Mapping::reserve(capacity, "a guest's memory")),
        tables_(capacity),
        slot_size_(round_up(capacity / most_slots, least_slot_size)),
        has_slot_(capacity / slot_size_ + 1),
        vm_(Device::get().create_vm()),
        vcpu_(vm_, PageTables::root(), with_keys) {
    add_slot(vm_, 0, 0, tables_.physical_memory());
  }

  void load(std::shared_ptr<const Pages> pages) override {
    tables_.clear();
    if (pages_) memory_.replace(memory_.bytes(), -1, 0);
    pages_ = std::move(pages);
    if (!pages_) return;
    for (const Pages::Extent& extent : pages_->extents())
      memory_.replace(view(extent.range), pages_->descriptor(), extent.file_offset);
  }

  void map(Range pages, Access access) override {
    if (access != Access::none) ensure_slot(pages.begin);
    if (tables_.map(pages, access)) forget_translations(pages);
  }

  std::span<const std::byte> readable(Range range) const override { return view(range); }

  std::span<std::byte> writable(Range range) override {
    tables_.mark_written(range.widened());
    return view(range);
  }

  // A shadow MMU maps eight pages at each fault if they are dirty and in memory. Before Linux 5.14 the advice fails,
  // and only that saving is lost.
  void expect_writes(Range pages) override { madvise(writable(pages).data(), pages.size(), MADV_POPULATE_WRITE); }

  void list_written(Range range, std::vector<Range>& written) const override { tables_.list_written(range, written); }

  void revert(Range pages) override {
    tables_.mark_clean(pages);
    advise(view(pages), MADV_DONTNEED);
  }

  std::span<std::byte> frames(Range range) const override { return view(range); }
  void discard(Range frames) override { advise(view(frames), MADV_DONTNEED); }

  void alias(Range pages, GuestAddress frames, Access access, unsigned key) override {
    for_each_part(Range::of(frames, pages.size()), slot_size_, [&](Range part) { ensure_slot(part.begin); });
    if (!sparse_) sparse_.emplace(vm_, has_slot_.size() + 1, tables_.root_table());
    std::vector<Range> revoked;
    sparse_->alias(pages, frames, access, key, revoked);
    for (const Range range : revoked) forget_translations(range);
  }

  void unalias(Range pages) override {
    std::vector<Range> revoked;
    if (sparse_) sparse_->unalias(pages, revoked);
    for (const Range range : revoked) forget_translations(range);
  }

  void restart() override {
    vcpu_.withdraw_stop();
    // Setting registers costs a microsecond, and from the doorbell the gate finds its own way.
    if (last_exit_ == Exit::Kind::doorbell && !(vcpu_.registers().rflags & trap_flag)) return;
    if (last_exit_) vcpu_.reset_privileged_state();
    last_exit_.reset();
    vcpu_.jump(MAYFLY_GATE_ENTER);
  }

  Exit run() override {
    sound_ = false;
    const Exit exit = next_exit();
    last_exit_ = exit.kind;
    // A single-step trap can be pending where the host cannot see it.
    sound_ = exit.kind != Exit::Kind::stopped || !(vcpu_.registers().rflags & trap_flag);
    return exit;
  }

  void stop() override { vcpu_.stop(); }

  Registers registers() const override {
    const kvm_regs& now = vcpu_.registers();
    Registers registers{{now.rax, now.rdx, now.rcx, now.rbx, now.rsi, now.rdi, now.rbp, now.rsp, now.r8, now.r9,
                         now.r10, now.r11, now.r12, now.r13, now.r14, now.r15, now.rip, now.rflags}};
    if (now.rip >= MAYFLY_KVM_REPORT && now.rip < MAYFLY_KVM_STACK) {
      const ExceptionFrame frame = exception_frame();
      registers[Registers::rip] = frame.rip;
      registers[Registers::rsp] = frame.rsp;
      registers[Registers::rflags] = frame.rflags;
    }
    return registers;
  }

  std::chrono::nanoseconds remote_cpu_time() const override { return {}; }
  bool is_sound() const override { return sound_; }

 private:
  std::span<std::byte> view(Range range) const { return memory_.bytes().subspan(raw(range.begin), range.size()); }

  void ensure_slot(GuestAddress address) {
    const std::uint64_t index = raw(address) / slot_size_;
    if (has_slot_[index]) return;
    const auto rest = memory_.bytes().subspan(index * slot_size_);
    add_slot(vm_, index + 1, memory_base + index * slot_size_, rest.first(std::min(rest.size(), slot_size_)));
    has_slot_[index] = true;
  }

  // A change to the backing makes KVM drop its translations and flush the guest's TLB, on hardware and on PVM alike.
  // The pages stay readable, since another thread may be copying a tenant out of them.
  void forget_translations(Range pages) {
    for (const int protection : {PROT_READ, PROT_READ | PROT_WRITE})
      check(mprotect(view(pages).data(), pages.size(), protection), "change a guest's memory");
  }

  ExceptionFrame exception_frame() const {
    ExceptionFrame frame{};
    std::memcpy(&frame, tables_.system_bytes(MAYFLY_KVM_END - sizeof frame).data(), sizeof frame);
    return frame;
  }

  // KVM reports the address of an `out` that hardware intercepted, but the next address if it emulated one.
  bool left_by(std::uint64_t out_instruction) const {
    const std::uint64_t rip = vcpu_.registers().rip;
    return rip == out_instruction || rip == out_instruction + 2;
  }

  Exit next_exit() {
    for (;;) {
      const kvm_run& exit = vcpu_.run();
      if (exit.exit_reason == KVM_EXIT_INTR) {
        if (vcpu_.withdraw_stop()) return {Exit::Kind::stopped};
        continue;  // one of the host's own signals
      }
      if (exit.exit_reason != KVM_EXIT_IO)
        fail_broken(formatted("the guest did something that KVM cannot run (exit reason {})", exit.exit_reason));
      if (exit.io.direction == KVM_EXIT_IO_OUT && left_by(MAYFLY_GATE_DOORBELL)) return {Exit::Kind::doorbell};
      if (!left_by(MAYFLY_KVM_REPORT)) fail_broken("bad instruction: the guest used an I/O port");
      const ExceptionFrame frame = exception_frame();
      return Exit::exception(frame.vector, frame.error_code, GuestAddress{vcpu_.fault_address()});
    }
  }

  // KVM would finish such an instruction at the next entry, in the next call, so the machine stays unsound.
  [[noreturn]] void fail_broken(std::string message) const {
    throw Failure({.status = Status::fault,
                   .message = std::move(message),
                   .fault = Fault{FaultKind::bad_instruction, vcpu_.registers().rip},
                   .signal = SIGSEGV});
  }

  std::shared_ptr<const Pages> pages_;
  Mapping memory_;
  PageTables tables_;
  std::uint64_t slot_size_;
  std::vector<bool> has_slot_;
  Descriptor vm_;
  std::optional<SparseTables> sparse_;
  Vcpu vcpu_;
  std::optional<Exit::Kind> last_exit_;
  bool sound_ = true;
};

}  // namespace

std::unique_ptr<Machine> create_machine(std::uint64_t capacity, bool with_keys) {
  return std::make_unique<KvmMachine>(capacity, with_keys);
}

}  // namespace mayfly::core::kvm

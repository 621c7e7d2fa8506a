// A machine made of a confined child process.
//
// A written page lives in a file that host and child both map. Every other page is mapped read-only, from the snapshot
// or as zeros, so the host sees each first write as a fault, and its list of written pages does not depend on the
// guest.
#include "vm/process/process_machine.h"

#include <asm/hwcap2.h>
#include <sys/auxv.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <algorithm>
#include <atomic>
#include <bit>
#include <csignal>
#include <cstring>

#include "base/embedded.h"
#include "base/failure.h"
#include "base/memory_file.h"
#include "mailbox.h"
#include "vm/process/child.h"
#include "vm/range_map.h"

namespace mayfly::core::process {
namespace {

static_assert(MAYFLY_PROCESS_END - MAYFLY_GATE <= MAYFLY_IMAGE_BEGIN, "the system pages take addresses no guest has");

constexpr std::uint64_t syscall_size = 2;
constexpr Range signal_stack{GuestAddress{MAYFLY_PROCESS_SIGNAL_STACK}, GuestAddress{MAYFLY_PROCESS_END}};

// Each run of written pages is a mapping in the child, of which Linux allows 65,530. Past either of these, a fault
// takes its whole chunk.
constexpr std::size_t most_runs_in_chunk = 48;
constexpr std::size_t most_runs = 16384;
// Each order can add two mappings. After this many, all aliases are dropped, and those in use are faulted in again.
constexpr std::size_t most_sparse_orders = 30000;

/// What the gate's handler passes to the doorbell.
struct SignalReport {
  std::int64_t signal, code;
  std::uint64_t context, vector, error_code, address;
};

std::uint64_t protection_for(Access access, bool is_written) {
  if (access == Access::none) return PROT_NONE;
  if (access == Access::read_execute) return PROT_READ | PROT_EXEC;
  return access == Access::read_write && is_written ? PROT_READ | PROT_WRITE : PROT_READ;
}

mayfly_order blank(Range pages) {
  return {raw(pages.begin), pages.size(), PROT_NONE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS};
}

[[noreturn]] void fail_as(FaultKind kind, int signal, std::string message) {
  throw Failure({.status = Status::fault, .message = std::move(message), .fault = Fault{kind}, .signal = signal});
}

class ProcessMachine final : public Machine {
 public:
  explicit ProcessMachine(std::uint64_t capacity)
      : file_(create_memory_file("mayfly guest", capacity)),
        memory_(capacity, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file_.get(), "a guest's memory"),
        wake_(check(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "create an eventfd")) {
    memory_.keep_from_children();
    advise(memory_.bytes(), MADV_DONTDUMP);
    write_at(file_, embedded::process_gate(), 0);
  }

  void load(std::shared_ptr<const Pages> pages) override {
    child_.reset();
    advise(memory_.bytes().subspan(MAYFLY_IMAGE_BEGIN), MADV_REMOVE);
    access_ = {};
    written_ = {};
    stale_ = {};
    pages_ = std::move(pages);
    if (pages_) replace_child();
  }

  void map(Range pages, Access access) override {
    access_.set(pages, access);
    stale_.set(pages, true);
  }

  std::span<const std::byte> readable(Range range) const override {
    const auto [run, is_written] = written_.at(range.begin);
    return is_written ? view(run & range) : pages_->bytes(run & range);
  }

  std::span<std::byte> writable(Range range) override {
    written_.for_each(range.widened(), [&](Range pages, bool is_written) {
      if (is_written) return;
      for (const Pages::Extent& extent : pages_->extents())
        if (const Range part = extent.range & pages; !part.empty()) pages_->copy(part.begin, view(part));
      written_.set(pages, true);
      stale_.set(pages, true);
    });
    return view(range);
  }

  void expect_writes(Range pages) override {
    const Range chunk = pages.widened(chunk_size);
    std::size_t runs = 0;
    written_.for_each(chunk, [&](Range, bool) { ++runs; });
    access_.for_each(runs < most_runs_in_chunk && written_.runs() < most_runs ? pages : chunk,
                     [&](Range part, Access access) {
                       if (access == Access::read_write) writable(part);
                     });
  }

  void list_written(Range range, std::vector<Range>& written) const override {
    written_.for_each(range, [&](Range pages, bool is_written) {
      if (is_written) append_range(written, pages);
    });
  }

  void revert(Range pages) override {
    if (written_.runs() >= most_runs && written_.all({pages.begin - 1, pages.end + 1}, true))
      return pages_->copy(pages.begin, view(pages));  // they stay written, rather than split a run
    advise(view(pages), MADV_REMOVE);
    written_.set(pages, false);
    stale_.set(pages, true);
  }

  std::span<std::byte> frames(Range range) const override { return view(range); }
  void discard(Range frames) override { advise(view(frames), MADV_REMOVE); }

  void alias(Range pages, GuestAddress frames, Access access, unsigned /*key*/) override {
    const std::uint64_t populate = access == Access::read_write ? MAP_POPULATE : 0;
    order_sparse({raw(pages.begin), pages.size(), protection_for(access, true), MAP_FIXED | MAP_SHARED | populate,
                  MAYFLY_MEMORY_DESCRIPTOR, raw(frames)});
  }

  void unalias(Range pages) override { order_sparse(blank(pages)); }

  void restart() override {
    if (stop_requested_.exchange(false)) drain_wake();
    // A guest can forge the report of a stop, and so leave the real signal on its way to the next call.
    if (std::exchange(was_interrupted_, false)) child_.reset();
    std::ranges::fill(system_bytes(signal_stack), std::byte{});
    is_starting_ = true;
  }

  Exit run() override {
    sound_ = false;
    std::optional<Exit> exit = try_run();
    // If the new call has not begun, what went wrong is the last one's doing, or happened while the shell was idle.
    if (std::exchange(is_starting_, false) && has_new_call() && (!exit || exit->kind == Exit::Kind::exception)) {
      child_.reset();
      exit = try_run();
    }
    if (!exit) fail_as(FaultKind::killed, SIGKILL, "the guest's process was killed");
    sound_ = true;
    return *exit;
  }

  void stop() override {
    stop_requested_ = true;
    eventfd_write(wake_.get(), 1);
  }

  Registers registers() const override { return registers_; }

  std::chrono::nanoseconds remote_cpu_time() const override {
    timespec used{};
    clock_gettime(cpu_clock_, &used);
    return std::chrono::seconds(used.tv_sec) + std::chrono::nanoseconds(used.tv_nsec);
  }

  bool is_sound() const override { return sound_; }

 private:
  std::span<std::byte> view(Range range) const { return memory_.bytes().subspan(raw(range.begin), range.size()); }
  std::span<std::byte> system_bytes(Range range) const {
    return view({range.begin - MAYFLY_GATE, range.end - MAYFLY_GATE});
  }

  bool has_new_call() const {
    return !is_zero(view(Range::of(GuestAddress{MAYFLY_MAILBOX + offsetof(mayfly_mailbox, call.is_new)}, 1)));
  }

  void drain_wake() const {
    eventfd_t count = 0;
    eventfd_read(wake_.get(), &count);
  }

  void replace_child() try {
    const auto page = system_bytes(Range::of(GuestAddress{MAYFLY_PROCESS_ORDERS}, page_size));
    child_.emplace(file_.get(), pages_->descriptor(),
                   std::span(reinterpret_cast<mayfly_order*>(page.data()), page_size / sizeof(mayfly_order)));
    cpu_clock_ = child_->cpu_clock();
    std::ranges::fill(system_bytes(signal_stack), std::byte{});
    access_.for_each({{}, GuestAddress{MAYFLY_GATE}},
                     [&](Range pages, Access access) { stale_.set(pages, access != Access::none); });
  } catch (const Child::Gone&) {
    fail(Status::system_error, "cannot start a guest's process: it died at once");
  }

  void order_mappings(Range range, Access access, bool is_written) {
    auto order = [&](Range pages, std::uint64_t flags, std::uint64_t descriptor, std::uint64_t offset) {
      if (!pages.empty())
        child_->order({raw(pages.begin), pages.size(), protection_for(access, is_written), MAP_FIXED | flags,
                       descriptor, offset});
    };
    if (is_written) return order(range, MAP_SHARED | MAP_POPULATE, MAYFLY_MEMORY_DESCRIPTOR, raw(range.begin));
    order(range, MAP_PRIVATE | MAP_ANONYMOUS, 0, 0);
    for (const auto& [extent, file_offset] : pages_->extents()) {
      const Range part = extent & range;
      order(part, MAP_PRIVATE, MAYFLY_SNAPSHOT_DESCRIPTOR, file_offset + (part.begin - extent.begin));
    }
  }

  /// A child that is gone, or yet to come, has no aliases, which is always allowed.
  void order_sparse(const mayfly_order& order) try {
    if (!child_) return;
    if (++sparse_orders_ % most_sparse_orders == 0) child_->order(blank(sparse_addresses));
    child_->order(order);
  } catch (const Child::Gone&) {
    child_.reset();
    died_unseen_ = true;
  }

  void update_mappings() {
    std::exchange(stale_, {}).for_each({{}, GuestAddress{MAYFLY_GATE}}, [&](Range range, bool is_stale) {
      if (!is_stale) return;
      access_.for_each(range, [&](Range part, Access access) {
        written_.for_each(part, [&](Range pages, bool is_written) { order_mappings(pages, access, is_written); });
      });
    });
  }

  /// Gives nothing if the child dies.
  std::optional<Exit> try_run() try {
    if (std::exchange(died_unseen_, false)) return std::nullopt;
    if (!child_) replace_child();
    if (stale_.runs() > 1) update_mappings();
    child_.value().resume();
    for (;;) {
      if (const auto ring = child_.value().wait(wake_.get())) return interpret(*ring);
      drain_wake();
      if (stop_requested_.exchange(false)) return interrupt();
    }
  } catch (const Child::Gone&) {
    return std::nullopt;
  }

  // The signal cuts short any other ring, which the guest repeats if it is resumed.
  Exit interrupt() {
    was_interrupted_ = true;
    child_.value().interrupt();
    for (;;) {
      const std::optional<seccomp_data> ring = child_.value().wait(-1);
      if (ring && ring->instruction_pointer == MAYFLY_PROCESS_REPORT + syscall_size &&
          ring->args[0] == MAYFLY_STOP_SIGNAL)
        return interpret(*ring);
    }
  }

  Exit interpret(const seccomp_data& ring) {
    if (ring.instruction_pointer == MAYFLY_GATE_DOORBELL + syscall_size) return {Exit::Kind::doorbell};
    const auto report = std::bit_cast<SignalReport>(ring.args);
    const Range context = Range::of(GuestAddress{report.context}, offsetof(ucontext_t, uc_sigmask));
    if (ring.instruction_pointer != MAYFLY_PROCESS_REPORT + syscall_size || !signal_stack.contains(context))
      fail_as(FaultKind::protocol, SIGSYS, "the guest rang the doorbell from outside the gate");

    ucontext_t saved{};
    std::memcpy(&saved, system_bytes(context).data(), context.size());
    constexpr std::array names{REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
                               REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP, REG_EFL};
    std::ranges::transform(names, registers_.values.begin(), [&](int name) { return saved.uc_mcontext.gregs[name]; });

    if (report.signal == MAYFLY_STOP_SIGNAL) return {Exit::Kind::stopped};
    if (report.code <= 0) throw Child::Gone();  // another process sent the signal
    if (report.signal == SIGSYS) return {Exit::Kind::exception, Vector::general_protection};  // by the i386 ABI
    return Exit::exception(report.vector, report.error_code, GuestAddress{report.address});
  }

  std::shared_ptr<const Pages> pages_;
  Descriptor file_;
  Mapping memory_;
  RangeMap<Access> access_;
  RangeMap<bool> written_;
  RangeMap<bool> stale_;  // where the child's mappings lag behind those two

  std::optional<Child> child_;
  std::atomic<clockid_t> cpu_clock_ = 0;
  Descriptor wake_;
  std::atomic<bool> stop_requested_ = false;
  Registers registers_;
  std::uint64_t sparse_orders_ = 0;
  bool died_unseen_ = false;
  bool is_starting_ = false;
  bool was_interrupted_ = false;
  bool sound_ = true;
};

}  // namespace

std::unique_ptr<Machine> create_machine(std::uint64_t capacity) { return std::make_unique<ProcessMachine>(capacity); }

void probe() {
  if (!(getauxval(AT_HWCAP2) & HWCAP2_FSGSBASE))
    fail(Status::unavailable, "cannot confine a process: that needs FSGSBASE, from Linux 5.9");
  ProcessMachine(chunk_size).load(std::make_shared<const Pages>(std::vector<Pages::Piece>()));
}

}  // namespace mayfly::core::process

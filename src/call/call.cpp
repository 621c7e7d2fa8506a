#include "call/call.h"

#include <array>

#include "base/counters.h"
#include "call/diagnosis.h"
#include "call/guest_clock.h"
#include "call/typed_call.h"
#include "call/watchdog.h"
#include "image/backtrace.h"

namespace mayfly::core {
namespace {

static_assert(sizeof(mayfly_mailbox) == page_size && offsetof(mayfly_mailbox, arguments) % 64 == 0);

constexpr Range mailbox_page = Range::of(GuestAddress{MAYFLY_MAILBOX}, page_size);
constexpr GuestAddress mailbox_arguments = mailbox_page.begin + offsetof(mayfly_mailbox, arguments);

/// A copy that the compiler cannot replace with later reads of the original, which the guest may change.
template <class T>
T copy_once(const T& shared) {
  T copy = shared;
  asm volatile("" : "+m"(copy));
  return copy;
}

class NativeScene final : public Scene {
 public:
  NativeScene(const Image& image, const GuestMemory& memory) : image_(image), memory_(memory) {}

  std::optional<Code> code_at(GuestAddress address) const override {
    return image_.is_code(address) ? std::optional(Code{&image_, raw(address) - image_.bias()}) : std::nullopt;
  }
  std::uint64_t word_at(GuestAddress address) const override { return memory_.load<std::uint64_t>(address); }

 private:
  const Image& image_;
  const GuestMemory& memory_;
};

}  // namespace

Call::Call(const Program& program, Shell& shell, const CallOptions& options, const Deadline& deadline,
           Landlord* landlord)
    : program_(program),
      shell_(shell),
      options_(options),
      deadline_(deadline),
      landlord_(landlord),
      is_first_(shell.is_fresh()) {}

void Call::perform(const CallBody& body) {
  count(&Counters::calls);
  shell_.space().take_refusal();
  try {
    const Watch watch(deadline_, shell_.machine(), interrupt_);
    const Impatience impatience(interrupt_);
    body(*this);
  } catch (const std::exception& exception) {
    const auto* failure = dynamic_cast<const Failure*>(&exception);
    const bool is_harmless = failure && failure->lacks_descriptors();  // no change to a guest's memory needs one
    Error error = current_error();
    if (error.status == Status::system_error && !is_harmless) shell_.condemn();
    if (error.status == Status::denied) count(&Counters::denials);
    explain(error);
    throw Failure(std::move(error));
  }
  finish();
}

void Call::start_up() { run_until_parked(GuestAddress{MAYFLY_GATE_BOOT}, program_.image().entry()); }

void Call::run(const Record& function, GuestAddress frame) {
  run_until_parked(function.address + offsetof(mayfly_record, entry), frame);
}

void Call::run_until_parked(GuestAddress entry, GuestAddress frame) {
  Machine& machine = shell_.machine();
  auto& mailbox = *reinterpret_cast<mayfly_mailbox*>(shell_.pager().writable(mailbox_page).data());
  shell_.note_call();
  has_entered_ = true;
  const std::uint64_t tag = copy_once(mailbox.call.tag) + 1;
  mailbox.call = {.is_new = 1, .tag = tag, .entry = raw(entry), .frame = raw(frame)};
  machine.restart();
  for (;;) {
    interrupt_.check();
    mailbox.clock = read_clock();
    last_exit_.reset();
    const Exit exit = machine.run();
    last_exit_ = exit.kind;
    count(&Counters::exits);
    switch (exit.kind) {
      case Exit::Kind::doorbell:
        hypercall_ = copy_once(mailbox.hypercall);
        if (hypercall_.tag != tag)
          throw Failure(protocol_fault("the guest made a hypercall for a call that is not running"));
        if (hypercall_.number == MAYFLY_HYPERCALL_PARK) return last_exit_.reset();
        mailbox.reply = {hypercall_.serial, serve_hypercall()};
        break;
      case Exit::Kind::exception:
        handle(exit);
        break;
      case Exit::Kind::stopped:
        break;
    }
  }
}

void Call::handle(const Exit& exception) {
  const bool is_paging = exception.vector == Vector::page_fault && !exception.by_key;
  if (is_paging && shell_.pager().resolve_fault(exception.address, exception.wanted)) return;
  if (landlord_) return landlord_->handle(exception, shell_.machine().registers());
  throw Failure(diagnose(exception, shell_.machine().registers(), program_.options().limits));
}

std::int64_t Call::serve_hypercall() {
  std::int64_t result = 0;
  if (landlord_) {
    result = landlord_->serve(hypercall_);
  } else if (hypercall_.number == MAYFLY_HYPERCALL_HOST) {
    const Program::Import* import = program_.import_at(GuestAddress{hypercall_.arguments[0]});
    if (!import) throw Failure(protocol_fault("the guest called a host function that it does not import"));
    call_host(*this, *import, GuestAddress{hypercall_.arguments[1]});
  } else {
    result = process().syscall({hypercall_.number, std::to_array(hypercall_.arguments)},
                               {memory(), shell_.space(), interrupt_, options_.context});
  }
  require_guest();
  return result;
}

SavedGuest Call::save() {
  release_reserved();
  return shell_.save();
}

void Call::require_guest() const {
  if (!shell_.is_usable()) fail(Status::state_lost, "the host forked during the call, and the guest stayed behind");
}

GuestAddress Call::reserve(std::size_t size) {
  if (size < sizeof(mayfly_mailbox::arguments) - mailbox_bytes_reserved_)
    return mailbox_arguments + std::exchange(mailbox_bytes_reserved_, round_up(mailbox_bytes_reserved_ + size, 64));
  if (size >= spare_.size()) {
    const std::optional<Range> pages = shell_.space().map(std::max<std::size_t>(size, 1), Access::read_write);
    if (!pages)
      fail(Status::out_of_memory, "out of memory: an argument of {} does not fit the guest, whose limit is {}",
           size_text(size), size_text(program_.options().limits.memory_bytes));
    spare_ = pages_reserved_.emplace_back(*pages);
  }
  return std::exchange(spare_.begin, spare_.begin + round_up(size, 64));
}

void Call::release_reserved() {
  for (const Range pages : std::exchange(pages_reserved_, {})) shell_.space().release(pages);
  spare_ = {};
  const Range small = Range::of(mailbox_arguments, std::exchange(mailbox_bytes_reserved_, 0));
  std::ranges::fill(shell_.pager().writable(small), std::byte{});
}

std::vector<Frame> Call::whereabouts() {
  if (!last_exit_ || !shell_.is_usable()) return {};
  const bool in_hypercall = last_exit_ == Exit::Kind::doorbell;
  Registers registers;
  if (in_hypercall) {
    registers[Registers::rip] = hypercall_.rip - 1;
    registers[Registers::rsp] = hypercall_.rsp;
    registers[Registers::rbp] = hypercall_.rbp;
  } else {
    registers = shell_.machine().registers();
  }
  if (landlord_) return landlord_->backtrace(registers, in_hypercall);
  return backtrace(NativeScene(program_.image(), memory()), registers);
}

void Call::explain(Error& error) {
  if (error.status == Status::timeout) error.message = timeout_message(deadline_);
  if (shell_.space().take_refusal()) blame_memory_limit(error, program_.options().limits);
  error.backtrace = whereabouts();
  if (error.fault && error.fault->address == 0 && error.fault->kind != FaultKind::null_access &&
      !error.backtrace.empty())
    error.fault->address = error.backtrace.front().address;
  error.message += place_text(error.backtrace) + output_text(finish());
}

std::string Call::finish() {
  std::string output = process().end_call();
  if (options_.output) *options_.output = output;
  return output;
}

}  // namespace mayfly::core

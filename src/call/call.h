#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "base/interrupt.h"
#include "call/deadline.h"
#include "call/program.h"
#include "call/shell.h"
#include "mailbox.h"

namespace mayfly::core {

class Call;
using CallBody = std::function<void(Call&)>;

/// Stands between a call and the tenant that it runs, for what the guest's engine cannot settle by itself.
class Landlord {
 public:
  /// Lets the guest go on after an exception at a sparse address, or throws.
  virtual void handle(const Exit& exception, const Registers& registers) = 0;
  virtual std::int64_t serve(const mayfly_hypercall& hypercall) = 0;
  virtual std::vector<Frame> backtrace(Registers registers, bool in_hypercall) const = 0;

 protected:
  ~Landlord() = default;
};

/// One call in progress. Its body places the arguments, runs the function and copies the results out.
/// Anything that the body throws fails the call.
class Call {
 public:
  Call(const Program& program, Shell& shell, const CallOptions& options, const Deadline& deadline,
       Landlord* landlord = nullptr);

  /// Runs the body under the call's limits. A Failure comes out with the guest's whereabouts and output added.
  void perform(const CallBody& body);

  /// Zeroed guest memory, aligned to 64 bytes, that lasts until the call ends. Small pieces cost next to nothing.
  GuestAddress reserve(std::size_t size);
  /// Frees all that was reserved, for a guest that will not be reset.
  void release_reserved();

  /// Runs a newly loaded guest from its entry point until it is ready for calls.
  void start_up();
  /// Runs `function(frame)` in the guest, and serves its hypercalls, until it returns.
  void run(const Record& function, GuestAddress frame);

  /// The guest as it will be after this call.
  SavedGuest save();

  /// For after the embedder's code has run: fails if that forked, and this is the child.
  void require_guest() const;

  /// Whether this is the first call since the guest was reset.
  bool is_first() const { return is_first_; }
  /// Whether the guest has run at all in this call.
  bool has_entered() const { return has_entered_; }

  const Program& program() const { return program_; }
  const CallOptions& options() const { return options_; }
  const Deadline& deadline() const { return deadline_; }
  GuestMemory& memory() { return shell_.memory(); }
  Interrupt& interrupt() { return interrupt_; }
  VirtualProcess& process() { return shell_.process(); }

 private:
  void run_until_parked(GuestAddress entry, GuestAddress frame);
  std::int64_t serve_hypercall();
  void handle(const Exit& exception);
  std::vector<Frame> whereabouts();
  void explain(Error& error);
  std::string finish();

  const Program& program_;
  Shell& shell_;
  const CallOptions& options_;
  const Deadline& deadline_;
  Landlord* const landlord_;
  const bool is_first_;
  Interrupt interrupt_;

  bool has_entered_ = false;
  std::optional<Exit::Kind> last_exit_;  // none while the guest is parked
  mayfly_hypercall hypercall_{};
  std::size_t mailbox_bytes_reserved_ = 0;
  std::vector<Range> pages_reserved_;
  Range spare_;  // what is left of the last of those
};

}  // namespace mayfly::core

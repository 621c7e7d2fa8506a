#include "call/pool.h"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <thread>
#include <unordered_map>
#include <vector>

#include "base/counters.h"
#include "base/thread.h"
#include "vm/backend.h"

namespace mayfly::core::pool {
namespace {

using namespace std::chrono_literals;

struct Idle {
  std::unique_ptr<Shell> shell;
  std::thread::id last_thread;
  Clock::time_point since;
  bool is_kept = false;  // it has outlasted the idle time, and shed its pages
};

struct Shelf {
  std::vector<Idle> idle;  // oldest first
  std::size_t keep = 0;
};

/// All of it is under the process mutex.
struct State {
  Birthplace birthplace;
  std::unordered_map<const SavedGuest*, Shelf> shelves{};  // empty shells are under null
  std::list<std::condition_variable> queue;                // callers that wait for room
  bool has_reaper = false;
  bool needs_reaping = false;
  std::condition_variable wake_reaper{};
};

std::unique_ptr<Shell> take(Shelf& shelf, std::vector<Idle>::iterator which) {
  auto shell = std::move(which->shell);
  shelf.idle.erase(which);
  return shell;
}

bool evict();

/// The pool, locked. In a forked child it first drops the parent's shells.
class Locked {
 public:
  Locked() : lock_(process_mutex()) {
    static State* const state = (on_budget_full(evict), new State);  // never destroyed: calls may outlast main
    state_ = state;
    if (!state_->birthplace.is_here()) disown_parent();
  }

  State* operator->() const { return state_; }

  /// A vCPU is slow on its first run from another thread, so this prefers one that last ran here.
  std::unique_ptr<Shell> take_from(const SavedGuest* guest, std::uint64_t capacity) const {
    Shelf& shelf = state_->shelves[guest];
    auto best = shelf.idle.end();
    for (auto each = shelf.idle.end(); each != shelf.idle.begin();) {
      if ((--each)->shell->capacity() != capacity) continue;
      if (each->last_thread == std::this_thread::get_id()) return take(shelf, each);
      if (best == shelf.idle.end()) best = each;
    }
    return best == shelf.idle.end() ? nullptr : take(shelf, best);
  }

  std::unique_ptr<Shell> take_oldest() const {
    Shelf* oldest = nullptr;
    for (auto& [guest, shelf] : state_->shelves)
      if (!shelf.idle.empty() && (!oldest || shelf.idle.front().since < oldest->idle.front().since)) oldest = &shelf;
    return oldest ? take(*oldest, oldest->idle.begin()) : nullptr;
  }

  void wake_first_in_queue() const {
    if (!state_->queue.empty()) state_->queue.front().notify_one();
  }

  std::unique_lock<std::mutex>& lock() { return lock_; }

 private:
  void disown_parent() {
    state_->birthplace = Birthplace();
    state_->has_reaper = false;
    // The threads that wait on these did not come along, so they cannot be destroyed.
    std::construct_at(&state_->queue);
    std::construct_at(&state_->wake_reaper);
    std::vector<std::vector<Idle>> inherited;
    for (auto& [guest, shelf] : state_->shelves) inherited.push_back(std::exchange(shelf.idle, {}));
    lock_.unlock();
    inherited.clear();
    lock_.lock();
  }

  std::unique_lock<std::mutex> lock_;
  State* state_;
};

bool evict() {
  const auto victim = Locked().take_oldest();
  return victim != nullptr;
}

/// Says false, and leaves the shell with the caller, if its snapshot is gone.
bool shelve(Idle& idle) {
  const Locked pool;
  const auto shelf = pool->shelves.find(idle.shell->origin());
  if (shelf == pool->shelves.end()) return false;
  shelf->second.idle.push_back(std::move(idle));
  pool.wake_first_in_queue();
  if (!std::exchange(pool->needs_reaping, true)) pool->wake_reaper.notify_one();
  return true;
}

/// Takes the shells that have been idle too long, but for those that are to be kept and have already shed their pages.
std::vector<Idle> take_stale(Duration idle_time) {
  const Locked pool;
  std::vector<Idle> stale;
  pool->needs_reaping = false;
  for (auto& [guest, shelf] : pool->shelves) {
    std::size_t remaining = shelf.idle.size();
    for (Idle& idle : shelf.idle) {
      const bool was_kept = std::exchange(idle.is_kept, remaining-- <= shelf.keep);
      if (was_kept && idle.is_kept) continue;
      if (Clock::now() - idle.since >= idle_time) {
        stale.push_back(std::move(idle));
      } else {
        idle.is_kept = false;
        pool->needs_reaping = true;
      }
    }
    std::erase_if(shelf.idle, [](const Idle& idle) { return !idle.shell; });
  }
  return stale;
}

void reap() {
  for (Idle& idle : take_stale(budget().idle_time)) {
    if (!idle.is_kept) continue;
    idle.shell->pager().shed();
    shelve(idle);
  }
}

[[noreturn]] void reap_forever() {
  for (;;) {
    std::this_thread::sleep_for(250ms);
    (void)guarded(reap);
    Locked pool;
    pool->wake_reaper.wait(pool.lock(), [&] { return pool->needs_reaping; });
  }
}

void ensure_reaper() {
  const Locked pool;
  if (!pool->has_reaper) start_background_thread("mayfly-reaper", reap_forever);
  pool->has_reaper = true;
}

/// A shell of the right size if one can be had without waiting, from the cheapest source.
std::unique_ptr<Shell> find_shell(const SavedGuest& guest) {
  const std::uint64_t capacity = guest.capacity();
  for (const SavedGuest* shelf : {&guest, static_cast<const SavedGuest*>(nullptr)})
    if (auto shell = Locked().take_from(shelf, capacity)) return shell;
  ensure_reaper();
  for (;;) {
    if (Charge charge; charge.try_add(machine_cost)) return std::make_unique<Shell>(std::move(charge), capacity);
    auto shell = Locked().take_oldest();
    if (!shell || shell->capacity() == capacity) return shell;
  }
}

/// A place in the queue. Without it, threads that return a shell and at once ask again would starve the rest.
class Ticket {
 public:
  Ticket() {
    const Locked pool;
    place_ = pool->queue.emplace(pool->queue.end());
  }
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  ~Ticket() {
    const Locked pool;
    pool->queue.erase(place_);
    pool.wake_first_in_queue();
  }

  bool is_first() const { return Locked()->queue.begin() == place_; }

  /// Room can also come from outside the pool, and a call can be cancelled, so this never waits for long.
  void wait() const { place_->wait_for(Locked().lock(), 1ms); }

 private:
  std::list<std::condition_variable>::iterator place_;
};

std::unique_ptr<Shell> wait_for_shell(const SavedGuest& guest, const Deadline& deadline) {
  const Clock::time_point give_up = after(Clock::now(), budget().wait);
  for (const Ticket ticket;; ticket.wait()) {
    if (ticket.is_first())
      if (auto shell = find_shell(guest)) return shell;
    deadline.check_while_queued();
    if (Clock::now() >= give_up) fail_busy(machine_cost);
  }
}

}  // namespace

void Return::operator()(Shell* shell) const noexcept {
  Idle idle{std::unique_ptr<Shell>(shell), std::this_thread::get_id(), Clock::now()};
  // A shell that cannot be made clean is destroyed. The call's own result stands.
  (void)guarded([&] {
    if (!shell->is_usable()) return;
    if (shell->origin()) shell->reset();
    if (shelve(idle)) return;
    shell->bind(nullptr);
    shelve(idle);
  });
}

Customer::Customer(SavedGuest guest) : guest_(std::make_shared<const SavedGuest>(std::move(guest))) {
  const Locked pool;
  pool->shelves[nullptr];
  pool->shelves[guest_.get()].keep = 1;
}

Customer::~Customer() {
  auto shelf = Locked()->shelves.extract(guest_.get());
  for (Idle& idle : shelf.mapped().idle) Return()(idle.shell.release());
}

Lease Customer::lease(const Deadline& deadline) const {
  const bool others_wait = !Locked()->queue.empty();
  std::unique_ptr<Shell> shell = others_wait ? nullptr : find_shell(*guest_);
  if (!shell) shell = wait_for_shell(*guest_, deadline);

  if (shell->origin() == guest_.get()) {
    count(&Counters::pool_hits);
  } else {
    shell->bind(guest_);
  }
  return Lease(shell.release());
}

void Customer::keep(std::size_t shells) const { Locked()->shelves[guest_.get()].keep = shells; }

}  // namespace mayfly::core::pool

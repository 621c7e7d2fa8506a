#include "call/pool.h"

#include <algorithm>
#include <condition_variable>
#include <list>
#include <set>
#include <thread>
#include <vector>

#include "base/counters.h"
#include "base/thread.h"
#include "vm/backend.h"

namespace mayfly::core::pool {

struct Idle {  // NOLINT(misc-use-internal-linkage): Shelf, which has linkage, holds these
  std::unique_ptr<Item> item;
  std::thread::id last_thread;
  std::uint64_t order = 0;                 // of return, over the whole pool
  std::optional<Clock::time_point> since;  // when the reaper first saw it
  bool has_shed = false;
};

struct Shelf {
  std::unique_ptr<Item> take(std::vector<Idle>::iterator which) {
    auto item = std::move(which->item);
    idle.erase(which);
    return item;
  }

  /// A vCPU is slow on its first run from another thread, so this prefers one that last ran here.
  std::unique_ptr<Item> take_newest() {
    if (idle.empty()) return nullptr;
    const auto mine = std::ranges::find(idle.rbegin(), idle.rend(), std::this_thread::get_id(), &Idle::last_thread);
    return take(std::prev(mine == idle.rend() ? idle.end() : mine.base()));
  }

  std::vector<Idle> idle;  // oldest first
  std::size_t keep = 0;
  bool is_open = true;
};

namespace {

using namespace std::chrono_literals;

/// All of it is under the process mutex, as are the shelves.
struct State {
  Birthplace birthplace;
  std::shared_ptr<Shelf> empty_shells = std::make_shared<Shelf>();
  std::set<std::shared_ptr<Shelf>> shelves{empty_shells};
  std::uint64_t returns = 0;
  std::list<std::condition_variable> queue;  // callers that wait for room
  bool has_reaper = false;
  bool needs_reaping = false;
  std::condition_variable wake_reaper;
};

constinit State* state = nullptr;  // never destroyed: calls may outlast main

std::unique_ptr<Item> take_oldest();

[[gnu::cold]] void prepare_for_this_process(std::unique_lock<std::mutex>& lock) {
  if (!state) {
    state = new State;
    return on_budget_full([] { return take_oldest() != nullptr; });
  }
  state->birthplace = Birthplace();
  state->has_reaper = false;
  // The threads that wait on these stayed in the parent, so they cannot be destroyed.
  std::construct_at(&state->queue);
  std::construct_at(&state->wake_reaper);
  std::vector<std::vector<Idle>> inherited;
  inherited.reserve(state->shelves.size());
  for (const auto& shelf : state->shelves) inherited.push_back(std::exchange(shelf->idle, {}));
  lock.unlock();
  inherited.clear();
  lock.lock();
}

std::unique_lock<std::mutex> lock_pool() {
  std::unique_lock lock(process_mutex());
  if (!state || !state->birthplace.is_here()) prepare_for_this_process(lock);
  return lock;
}

void wake_first_in_queue() {
  if (!state->queue.empty()) state->queue.front().notify_one();
}

[[noreturn]] void reap_forever();

/// Leaves the item with the caller if the shelf has closed.
void shelve(Shelf& shelf, Idle& idle) {
  const auto lock = lock_pool();
  if (!shelf.is_open) return;
  if (!state->has_reaper) start_background_thread("mayfly-reaper", reap_forever);
  state->has_reaper = true;
  idle.order = ++state->returns;
  shelf.idle.push_back(std::move(idle));
  wake_first_in_queue();
  if (!std::exchange(state->needs_reaping, true)) state->wake_reaper.notify_one();
}

std::unique_ptr<Item> take_oldest() {
  const auto lock = lock_pool();
  const auto& shelf = *std::ranges::min_element(
      state->shelves, {}, [](const auto& each) { return each->idle.empty() ? UINT64_MAX : each->idle.front().order; });
  return shelf->idle.empty() ? nullptr : shelf->take(shelf->idle.begin());
}

/// Destroys the items that have been idle too long. Those that are to be kept only shed their pages.
void reap() {
  const Duration idle_time = budget().idle_time;
  const Clock::time_point now = Clock::now();
  std::vector<std::pair<std::shared_ptr<Shelf>, Idle>> stale;
  auto lock = lock_pool();
  state->needs_reaping = false;
  for (const auto& shelf : state->shelves) {
    for (std::size_t remaining = shelf->idle.size(); Idle& idle : shelf->idle) {
      const bool is_kept = remaining-- <= shelf->keep;
      if (is_kept && idle.has_shed) continue;
      if (!idle.since) idle.since = now;
      if (now - *idle.since < idle_time) {
        state->needs_reaping = true;
      } else {
        stale.emplace_back(is_kept ? shelf : nullptr, std::move(idle));
      }
    }
    std::erase_if(shelf->idle, [](const Idle& idle) { return !idle.item; });
  }
  lock.unlock();

  for (auto& [shelf, idle] : stale) {
    if (!shelf) continue;
    idle.item->shed();
    idle.has_shed = true;
    shelve(*shelf, idle);
  }
}

[[noreturn]] void reap_forever() {
  for (;;) {
    std::this_thread::sleep_for(250ms);
    (void)guarded(reap);
    auto lock = lock_pool();
    state->wake_reaper.wait(lock, [] { return state->needs_reaping; });
  }
}

/// Takes an item from a shelf of shells.
std::unique_ptr<Shell> as_shell(std::unique_ptr<Item> item) {
  return std::unique_ptr<Shell>(static_cast<Shell*>(item.release()));
}

bool is_shell_of(const Item& item, std::uint64_t capacity) {
  const auto* shell = dynamic_cast<const Shell*>(&item);
  return shell && shell->capacity() == capacity;
}

/// A shell of the right size if one can be had without waiting, from the cheapest source.
std::unique_ptr<Shell> find_shell(Shelf& own, std::uint64_t capacity) {
  {
    const auto lock = lock_pool();
    if (auto shell = own.take_newest()) return as_shell(std::move(shell));
    auto& empty = state->empty_shells->idle;
    const auto fit = std::ranges::find_if(empty, [&](const Idle& idle) { return is_shell_of(*idle.item, capacity); });
    if (fit != empty.end()) return as_shell(state->empty_shells->take(fit));
  }
  for (;;) {
    if (Charge charge; charge.try_add(machine_cost)) return std::make_unique<Shell>(std::move(charge), capacity);
    auto item = take_oldest();
    if (!item || is_shell_of(*item, capacity)) return as_shell(std::move(item));
  }
}

/// A place in the queue. Without it, threads that return a shell and at once ask again would starve the rest.
class Ticket {
 public:
  Ticket() {
    const auto lock = lock_pool();
    place_ = state->queue.emplace(state->queue.end());
  }
  Ticket(const Ticket&) = delete;
  Ticket& operator=(const Ticket&) = delete;
  ~Ticket() {
    const auto lock = lock_pool();
    state->queue.erase(place_);
    wake_first_in_queue();
  }

  /// Says whether it is this caller's turn. Room can also come from outside the pool, and a call can be cancelled, so
  /// this never waits for long.
  bool wait() const {
    auto lock = lock_pool();
    place_->wait_for(lock, 1ms);
    return state->queue.begin() == place_;
  }

 private:
  std::list<std::condition_variable>::iterator place_;
};

std::unique_ptr<Shell> wait_for_shell(Shelf& own, std::uint64_t capacity, const Deadline& deadline) {
  const Clock::time_point give_up = after(Clock::now(), budget().wait);
  for (const Ticket ticket;;) {
    if (ticket.wait())
      if (auto shell = find_shell(own, capacity)) return shell;
    deadline.check_while_queued();
    if (Clock::now() >= give_up) fail_busy(machine_cost);
  }
}

}  // namespace

Rack::Rack() : shelf_(std::make_shared<Shelf>(Shelf{.keep = 1})) {
  const auto lock = lock_pool();
  state->shelves.insert(shelf_);
}

std::vector<std::unique_ptr<Item>> Rack::close() noexcept {
  std::vector<std::unique_ptr<Item>> items;
  (void)guarded([&] {
    const auto lock = lock_pool();
    state->shelves.erase(shelf_);
    shelf_->is_open = false;
    while (!shelf_->idle.empty()) items.push_back(shelf_->take_newest());
  });
  return items;
}

void Rack::put(std::unique_ptr<Item> item) const noexcept {
  Idle idle{std::move(item), std::this_thread::get_id()};
  (void)guarded([&] { shelve(*shelf_, idle); });
}

std::unique_ptr<Item> Rack::take() const {
  const auto lock = lock_pool();
  return shelf_->take_newest();
}

void Rack::keep(std::size_t items) const {
  const auto lock = lock_pool();
  shelf_->keep = items;
}

// A shell that cannot be made clean is destroyed. The call's own result stands.
void Return::operator()(Shell* shell) const noexcept {
  std::unique_ptr<Item> owned(shell);
  if (shell->is_usable() && guarded([&] { shell->reset(); })) rack->put(std::move(owned));
}

Customer::Customer(SavedGuest guest) : guest_(std::make_shared<const SavedGuest>(std::move(guest))) {}

Customer::~Customer() {
  for (std::unique_ptr<Item>& shell : rack_.close())
    (void)guarded([&] {
      static_cast<Shell&>(*shell).bind(nullptr);
      Idle idle{std::move(shell)};
      shelve(*state->empty_shells, idle);
    });
}

Lease Customer::lease(const Deadline& deadline) const {
  Shelf& shelf = *rack_.shelf_;
  auto lock = lock_pool();
  const bool others_wait = !state->queue.empty();
  std::unique_ptr<Shell> shell = others_wait ? nullptr : as_shell(shelf.take_newest());
  lock.unlock();
  if (!shell && !others_wait) shell = find_shell(shelf, guest_->capacity());
  if (!shell) shell = wait_for_shell(shelf, guest_->capacity(), deadline);

  if (shell->origin() == guest_.get()) {
    count(&Counters::pool_hits);
  } else {
    shell->bind(guest_);
  }
  return {shell.release(), Return{&rack_}};
}

}  // namespace mayfly::core::pool

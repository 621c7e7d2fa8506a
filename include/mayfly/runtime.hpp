// What the whole process shares: the backend, the budget and the pool of shells. The defaults need no call here.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>

#include <mayfly/error.hpp>

namespace mayfly {

/// What keeps a guest from the host.
enum class Backend { kvm, process };

struct BackendChoice {
  Backend backend;
  std::string summary;  ///< which it is and why, in a sentence
};

/// The backend that guests run on, or why there is none.
MAYFLY_API Result<BackendChoice> backend();

/// Makes one backend a requirement, whatever MAYFLY_BACKEND says. It fails if that one cannot be had, or if guests
/// have already run on the other.
MAYFLY_API Result<> require_backend(Backend required);

/// What all of Mayfly may hold. Past it, the library evicts idle shells, waits, and then fails with Status::busy.
struct Budget {
  std::size_t memory_bytes;            ///< by default, half of the cgroup's limit or of the machine's memory
  std::size_t descriptors;             ///< by default, half of RLIMIT_NOFILE
  std::size_t shells;                  ///< by default 4096
  std::chrono::nanoseconds wait;       ///< how long a call waits for room; by default 1 s
  std::chrono::nanoseconds idle_time;  ///< how long an unused shell keeps its memory; by default 5 s
};

MAYFLY_API Budget budget();
MAYFLY_API void set_budget(const Budget& wanted);

/// How much of the budget is taken.
struct Usage {
  std::size_t memory_bytes = 0;
  std::size_t descriptors = 0;
  std::size_t shells = 0;
};

MAYFLY_API Usage usage();

/// Totals since the process began.
struct Counters {
  std::uint64_t calls = 0;
  std::uint64_t exits = 0;        ///< times that a guest came back to the host, for any reason
  std::uint64_t page_faults = 0;  ///< exits that only gave a guest more pages
  std::uint64_t pages_reset = 0;  ///< pages that resets looked at
  std::uint64_t pool_hits = 0;    ///< times that a shell of the right snapshot was waiting
  std::uint64_t shells_created = 0;
  std::uint64_t denials = 0;  ///< calls that ended as Status::denied
};

MAYFLY_API Counters counters();

}  // namespace mayfly

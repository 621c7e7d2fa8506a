#pragma once

#include <atomic>
#include <cstdint>

#include <mayfly/runtime.hpp>

namespace mayfly::core {

/// Read and written only through atomic_ref.
inline Counters totals;

inline void count(std::uint64_t Counters::* counter, std::uint64_t amount = 1) {
  std::atomic_ref(totals.*counter).fetch_add(amount, std::memory_order_relaxed);
}

}  // namespace mayfly::core

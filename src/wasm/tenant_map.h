// Where things lie in a tenant, as offsets from its origin.
//
//   large_objects   tables that can grow far, and large instances
//                   never mapped: the stack's guard
//   ..stack_top     the stack
//   small_objects   instances, and the records of memories and tables
//   first_memory..  memory N is N periods further on
//
// Wasm can reach only upwards from a memory's base, and so none of the rest. The top of the stack, the small objects
// and the start of the first memory share one page table, which keeps a tenant small.
#pragma once

#include "vm/address.h"
#include "wasm.h"

namespace mayfly::core::wasm {

/// A place in a tenant, counted from its origin. It has a guest address's arithmetic.
using Offset = GuestAddress;

inline constexpr std::uint64_t wasm_page_size = 64 << 10;
inline constexpr std::uint64_t most_memory_bytes = 4ULL << 30;
inline constexpr std::uint64_t least_stack_bytes = 64 << 10;
inline constexpr std::uint64_t most_stack_bytes = 16 << 20;

inline constexpr Range large_objects = Range::of(Offset{page_size}, 40 << 20);
inline constexpr Offset stack_top{(64 << 20) + (128 << 10)};
inline constexpr Range small_objects = Range::of(stack_top, 128 << 10);
inline constexpr Offset first_memory = small_objects.end;

static_assert(large_objects.end + MAYFLY_WASM_STACK_GUARD + most_stack_bytes <= stack_top);

}  // namespace mayfly::core::wasm

// The contract between compiled Wasm, the engine and the host. Compiled modules are stored, so a change here needs a
// new version.
//
// A tenant is one or more instances, with their memories and tables. All its state lies at fixed offsets from its
// origin, and holds offsets, never addresses, apart from those of code: a module has one address in every guest. So a
// tenant's snapshot is nothing but pages, which work at any origin.
#ifndef MAYFLY_WASM_H
#define MAYFLY_WASM_H

#include <stdint.h>  // NOLINT(modernize-deprecated-headers): this is a C header

#define MAYFLY_WASM_VERSION 1

// Past a memory's base, the first 4 GiB and this many bytes more are that memory or else fault, for this tenant.
// Paging enforces a memory's exact size, so only an access whose static offset and width pass this needs any check.
#define MAYFLY_WASM_GUARD 0x80000000
// Below the stack, at least this much faults. A larger frame must probe.
#define MAYFLY_WASM_STACK_GUARD 0x100000

// ---- What a tenant holds

// Bytes are from the tenant's origin. Only the host changes a memory.
struct mayfly_wasm_memory {
  uint64_t base;
  uint64_t size;
};

// Elements are 8 bytes, and null is zero. A funcref means what the compiler says; an externref is the host's to choose.
struct mayfly_wasm_table {
  uint64_t elements;  // bytes from the origin, with room for `capacity`
  uint32_t size;
  uint32_t capacity;  // the declared maximum, or less if the tenant's limit says so
};

// An instance is an array of 64-bit words, aligned to 64 bytes and zero at first:
//   its own offset from the origin
//   a word for each type: its id, never zero, and the same for equal types of any module
//   a word for each link
//   then whatever the compiler likes, up to `instance_size`
//
// The host fills in every link but the exports, and runs `initialize`, which fills in those. A link's word is:
//   function  a funcref; an import's is zero if the host supplies the function
//   table     the offset of its mayfly_wasm_table
//   memory    the offset of its mayfly_wasm_memory
//   global    the offset of its value, which has a 16-byte slot
//   tag       a number that no other tag of the tenant has

// A value at the start of a slot. An array of these holds a function's parameters, and then is reused for its results.
struct mayfly_wasm_slot {
  uint64_t words[2];
};

// ---- A compiled module
//
// It is a position-independent ELF file with no relocations and nothing writable. Its entry point is `initialize`.
// Its symbols, .eh_frame and DWARF name the Wasm functions, inlined ones too, for backtraces. Other code has no name.
//
// `initialize` and each exported function's entry are
//   void entry(uint64_t* instance, struct mayfly_wasm_slot* values)
// and are called with %gs at the base of the instance's first memory, if it has one, and %fs at
// MAYFLY_WASM_CONTEXT_SIZE bytes that are the call's own. Those may hold anything, and most calls touch only the first
// few. A call may change %gs, which a hypercall must keep as it finds it, and may end at any instruction.

#define MAYFLY_WASM_CONTEXT_SIZE 0x4000

#define MAYFLY_WASM_HEADER_SECTION "mayfly_header"    // one mayfly_wasm_header
#define MAYFLY_WASM_TYPES_SECTION "mayfly_types"      // of mayfly_wasm_type
#define MAYFLY_WASM_LINKS_SECTION "mayfly_links"      // of mayfly_wasm_link: imports first, and exports last
#define MAYFLY_WASM_STRINGS_SECTION "mayfly_strings"  // what each mayfly_wasm_string is part of
#define MAYFLY_WASM_SOURCE_SECTION "mayfly_source"    // the Wasm itself, so that any later version can compile it again

struct mayfly_wasm_string {
  uint32_t offset, size;
};

struct mayfly_wasm_header {
  uint32_t version;
  uint32_t instance_size;
  struct mayfly_wasm_string cpu_features;  // that the code needs: LLVM's names, with commas between
};

// Each byte is a value type, as Wasm's binary format encodes it.
struct mayfly_wasm_type {
  struct mayfly_wasm_string parameters, results;
};

enum mayfly_wasm_role { MAYFLY_WASM_IMPORT, MAYFLY_WASM_DEFINITION, MAYFLY_WASM_EXPORT };
enum mayfly_wasm_kind {
  MAYFLY_WASM_FUNCTION,
  MAYFLY_WASM_TABLE,
  MAYFLY_WASM_MEMORY,
  MAYFLY_WASM_GLOBAL,
  MAYFLY_WASM_TAG
};

// An import, an export, or the definition of a memory or a table. Memories come in the order of their indices.
struct mayfly_wasm_link {
  uint8_t role, kind;
  uint8_t is_mutable_or_shared;
  uint8_t has_maximum;
  uint32_t type;                           // a function's or tag's type index; a global's or table's value type
  uint32_t minimum, maximum;               // in pages or elements
  struct mayfly_wasm_string module, name;  // an export has only a name, and a definition neither
  uint32_t original;                       // of an exported memory or table: the link that imports or defines it
  uint32_t entry;                          // of an exported function: its address in the file
};

// ---- What compiled code may call
//
// The engine's services are function pointers at a fixed address, in this order.
#define MAYFLY_WASM_SERVICES 0x100000
enum mayfly_wasm_service {
  MAYFLY_WASM_HYPERCALL,  // int64_t hypercall(enum mayfly_wasm_request, uint64_t a, uint64_t b, uint64_t c)
  MAYFLY_WASM_MEMMOVE,    // as in C
  MAYFLY_WASM_MEMSET,
};

enum mayfly_wasm_request {
  MAYFLY_WASM_TRAP,         // (enum mayfly_wasm_trap), which does not return
  MAYFLY_WASM_CALL_HOST,    // (the instance's offset, the import's link index, values)
  MAYFLY_WASM_GROW_MEMORY,  // (the memory's offset, pages), as memory.grow
  MAYFLY_WASM_SLEEP,        // (nanoseconds, or a negative number for ever), for a wait that no other thread can end
};

// The host itself finds accesses that are out of bounds, and stack overflow, from their faults.
#define MAYFLY_WASM_TRAPS(X)                             \
  X(UNREACHABLE, "unreachable")                          \
  X(MEMORY_OUT_OF_BOUNDS, "out of bounds memory access") \
  X(TABLE_OUT_OF_BOUNDS, "out of bounds table access")   \
  X(UNDEFINED_ELEMENT, "undefined element")              \
  X(UNINITIALIZED_ELEMENT, "uninitialized element")      \
  X(TYPE_MISMATCH, "indirect call type mismatch")        \
  X(DIVIDE_BY_ZERO, "integer divide by zero")            \
  X(INTEGER_OVERFLOW, "integer overflow")                \
  X(INVALID_CONVERSION, "invalid conversion to integer") \
  X(UNALIGNED_ATOMIC, "unaligned atomic")                \
  X(UNSHARED_WAIT, "expected shared memory")             \
  X(UNCAUGHT_EXCEPTION, "uncaught exception")            \
  X(STACK_EXHAUSTED, "call stack exhausted")

#define MAYFLY_WASM_TRAP_NAME(name, text) MAYFLY_WASM_##name,
enum mayfly_wasm_trap { MAYFLY_WASM_TRAPS(MAYFLY_WASM_TRAP_NAME) };

#endif

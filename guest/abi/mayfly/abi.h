// The whole contract between a native image and the host. Images are stored, so a change here needs a new version.
//
// An image is a static x86-64 ELF program. It starts as it would on Linux, and ends its start-up by calling the
// gate's `serve`. From then on the host calls the functions that its export records name.
#ifndef MAYFLY_ABI_H
#define MAYFLY_ABI_H

#include <stddef.h>  // NOLINT(modernize-deprecated-headers): this is a C header
#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

#define MAYFLY_ABI_VERSION 1

// The gate is a read-only page of code that the backend supplies, and an image's only way out.
#define MAYFLY_GATE 0x8000000000
// _Noreturn void serve(void (*after_each_call)(void)), where the argument may be null.
#define MAYFLY_GATE_SERVE (MAYFLY_GATE + 0x00)
// void call_host(const struct mayfly_record* import, union mayfly_slot* frame)
#define MAYFLY_GATE_CALL_HOST (MAYFLY_GATE + 0x10)

#define MAYFLY_EXPORTS_SECTION "mayfly_exports"
#define MAYFLY_IMPORTS_SECTION "mayfly_imports"
#define MAYFLY_MOST_PARAMETERS 10
#define MAYFLY_NAME_SIZE 104

enum mayfly_type {
  MAYFLY_TYPE_END,
  MAYFLY_TYPE_VOID,
  MAYFLY_TYPE_BOOL,
  MAYFLY_TYPE_INT8,
  MAYFLY_TYPE_INT16,
  MAYFLY_TYPE_INT32,
  MAYFLY_TYPE_INT64,
  MAYFLY_TYPE_UINT8,
  MAYFLY_TYPE_UINT16,
  MAYFLY_TYPE_UINT32,
  MAYFLY_TYPE_UINT64,
  MAYFLY_TYPE_FLOAT,
  MAYFLY_TYPE_DOUBLE,
  MAYFLY_TYPE_STRING,  // const char*, ended by NUL
  MAYFLY_TYPE_BYTES,   // struct mayfly_bytes
  MAYFLY_TYPE_BUFFER,  // struct mayfly_buffer
  MAYFLY_TYPE_OPAQUE,  // as a result: mayfly-cc laid out the frame, and only its stub can call the function
};

// Bytes that the callee reads.
struct mayfly_bytes {
  const uint8_t* data;
  size_t size;
};

// Bytes that the callee may change. The caller sees the changes if the call succeeds.
struct mayfly_buffer {
  uint8_t* data;
  size_t size;
};

// A frame is an array of slots: the result, then the parameters. A value lies at the start of its slot.
union mayfly_slot {
  uint64_t words[2];
  struct mayfly_bytes bytes;
};

// One exported or imported function, in the section of that name.
struct mayfly_record {
  uint32_t version;
  uint8_t types[MAYFLY_MOST_PARAMETERS + 2];  // the result, the parameters, then MAYFLY_TYPE_END
  void (*entry)(void* frame);                 // null in an import
  char name[MAYFLY_NAME_SIZE];
};

#endif

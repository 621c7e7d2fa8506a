#include "annotated/workloads.h"

#include <stdlib.h>
#include <virtine.h>
#include <zlib.h>

enum { page = 4096 };

virtine void empty(void) {}

virtine void write_pages(int count) {
  virtine_private static volatile char pages[64][page];
  for (int i = 0; i < count; ++i) pages[i][i * 64 % page] = 1;
}

virtine void write_pages_in_large_image(int count) {
  virtine_private static volatile char ballast[16 << 20] = {1};
  for (int i = 0; i < count; ++i) ballast[i * page] = 1;
}

static const struct virtine_config large_heap = {.memory_bytes = 1 << 30};

virtine_config(large_heap) void write_pages_after_malloc(int count) {
  volatile char* block = malloc((size_t)count * page);
  for (int i = 0; i < count; ++i) block[i * page] = 1;
  free((void*)block);
}

// Where a small function starts within a cache line changes its speed by more than a guest does.
#define FIB(name) \
  __attribute__((aligned(64))) int name(int n) { return n < 2 ? n : name(n - 1) + name(n - 2); }
virtine FIB(guest_fib) FIB(native_fib)

    long native_inflate(const uint8_t* packed, size_t size, uint8_t* plain, size_t capacity) {
  return uncompress(plain, &capacity, packed, size) == Z_OK ? (long)capacity : -1;
}

virtine long guest_inflate(virtine_in(size) const uint8_t* packed, size_t size,
                           virtine_out(capacity, result) uint8_t* plain, size_t capacity) {
  return native_inflate(packed, size, plain, capacity);
}

virtine void touch(virtine_in(size) const uint8_t* in, virtine_out(size) uint8_t* out, size_t size) {
  for (size_t i = 0; i < size; i += page) out[i] = in[i];
}

// The engine's memmove and memset, which also serve Wasm's bulk instructions. They need only SSE2.
//
// Most runs are short, so a run is covered by two pieces of one width, from each end, that may overlap in the middle.
// No byte outside the run is touched, and the direction flag is never set, because a call may end at any instruction.
#include "routines.h"

typedef uint16_t __attribute__((may_alias, aligned(1))) bytes2;
typedef uint32_t __attribute__((may_alias, aligned(1))) bytes4;
typedef uint64_t __attribute__((may_alias, aligned(1))) bytes8;
typedef uint64_t __attribute__((vector_size(16))) vector;
typedef vector __attribute__((may_alias, aligned(1))) bytes16;

enum {
  BLOCK = 4 * sizeof(vector),
  WORTH_A_STRING_INSTRUCTION = 1024,  // `rep` is slow to start
};

// Both pieces are read before either is written, so the runs may overlap.
#define MOVE_ENDS(piece)                                     \
  do {                                                       \
    const piece head = *(const piece*)source;                \
    const piece tail = *((const piece*)(source + size) - 1); \
    *(piece*)target = head;                                  \
    *((piece*)(target + size) - 1) = tail;                   \
  } while (0)

#define FILL_ENDS(piece, value) (*(piece*)target = *((piece*)(target + size) - 1) = (value))

// Up to a block's worth of registers. `width` is always a constant, so these loops leave no trace.
struct vectors {
  vector each[BLOCK / sizeof(vector)];
};

__attribute__((always_inline)) static inline void load(struct vectors* into, const char* source, size_t width) {
#pragma GCC unroll 4
  for (size_t i = 0; i < width / sizeof(vector); i++) into->each[i] = ((const bytes16*)source)[i];
}

__attribute__((always_inline)) static inline void store(char* target, const struct vectors* from, size_t width) {
#pragma GCC unroll 4
  for (size_t i = 0; i < width / sizeof(vector); i++) ((bytes16*)target)[i] = from->each[i];
}

__attribute__((always_inline)) static inline void move_wide_ends(char* target, const char* source, size_t size,
                                                                 size_t width) {
  struct vectors head;
  struct vectors tail;
  load(&head, source, width);
  load(&tail, source + size - width, width);
  store(target, &head, width);
  store(target + size - width, &tail, width);
}

__attribute__((always_inline)) static inline void move_block(char* target, const char* source) {
  struct vectors block;
  load(&block, source, BLOCK);
  store(target, &block, BLOCK);
}

static void move_upwards(char* target, const char* source, size_t size) {
  struct vectors head;
  load(&head, source, BLOCK);
  for (; size > BLOCK; size -= BLOCK) move_block(target + size - BLOCK, source + size - BLOCK);
  store(target, &head, BLOCK);
}

static void move_downwards(char* target, const char* source, size_t size) {
  // `rep movsb` goes a byte at a time when the runs are close.
  if (size >= WORTH_A_STRING_INSTRUCTION && (uintptr_t)source - (uintptr_t)target >= BLOCK) {
    __asm__ volatile("rep movsb" : "+D"(target), "+S"(source), "+c"(size) : : "memory");
    return;
  }
  const size_t last = size - BLOCK;
  struct vectors tail;
  load(&tail, source + last, BLOCK);
  for (size_t done = 0; done < last; done += BLOCK) move_block(target + done, source + done);
  store(target + last, &tail, BLOCK);
}

void* memmove(void* to, const void* from, size_t size) {
  char* const target = to;
  const char* const source = from;
  if (size < 16) {
    if (size >= 8)
      MOVE_ENDS(bytes8);
    else if (size >= 4)
      MOVE_ENDS(bytes4);
    else if (size >= 2)
      MOVE_ENDS(bytes2);
    else if (size == 1)
      *target = *source;
  } else if (size <= 32) {
    MOVE_ENDS(bytes16);
  } else if (size <= 64) {
    move_wide_ends(target, source, size, 32);
  } else if (size <= 128) {
    move_wide_ends(target, source, size, BLOCK);
  } else if ((uintptr_t)target - (uintptr_t)source < size) {
    move_upwards(target, source, size);
  } else {
    move_downwards(target, source, size);
  }
  return to;
}

void* memset(void* to, int byte, size_t size) {
  char* target = to;
  const uint64_t word = (uint8_t)byte * 0x0101010101010101U;
  const bytes16 two = {word, word};
  const struct vectors block = {{two, two, two, two}};
  if (size < 16) {
    if (size >= 8)
      FILL_ENDS(bytes8, word);
    else if (size >= 4)
      FILL_ENDS(bytes4, (uint32_t)word);
    else if (size >= 2)
      FILL_ENDS(bytes2, (uint16_t)word);
    else if (size == 1)
      *target = (char)byte;
  } else if (size <= 32) {
    FILL_ENDS(bytes16, two);
  } else if (size <= 64) {
    store(target, &block, 32);
    store(target + size - 32, &block, 32);
  } else if (size < WORTH_A_STRING_INSTRUCTION) {
    for (size_t done = 0; done < size - BLOCK; done += BLOCK) store(target + done, &block, BLOCK);
    store(target + size - BLOCK, &block, BLOCK);
  } else {
    __asm__ volatile("rep stosb" : "+D"(target), "+c"(size) : "a"(byte) : "memory");
  }
  return to;
}

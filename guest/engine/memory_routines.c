// The engine's memmove and memset, which also serve Wasm's bulk instructions. They need only SSE2.
//
// Most runs are short, so a run is covered by two pieces of one width, from each end, that may overlap in the middle.
// No byte outside the run is touched, and the direction flag is never set, because a call may end at any instruction.
#include <stddef.h>
#include <stdint.h>

void* memmove(void* to, const void* from, size_t size);
void* memset(void* to, int byte, size_t size);

typedef uint16_t __attribute__((may_alias, aligned(1))) bytes2;
typedef uint32_t __attribute__((may_alias, aligned(1))) bytes4;
typedef uint64_t __attribute__((may_alias, aligned(1))) bytes8;
typedef uint64_t __attribute__((may_alias, aligned(1), vector_size(16))) bytes16;
typedef uint64_t __attribute__((may_alias, aligned(1), vector_size(32))) bytes32;
typedef uint64_t __attribute__((may_alias, aligned(1), vector_size(64))) bytes64;

enum {
  BLOCK = sizeof(bytes64),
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

static void move_upwards(char* target, const char* source, size_t size) {
  const bytes64 head = *(const bytes64*)source;
  for (; size > BLOCK; size -= BLOCK) {
    const bytes64 block = *(const bytes64*)(source + size - BLOCK);
    *(bytes64*)(target + size - BLOCK) = block;
  }
  *(bytes64*)target = head;
}

static void move_downwards(char* target, const char* source, size_t size) {
  // `rep movsb` goes a byte at a time when the runs are close.
  if (size >= WORTH_A_STRING_INSTRUCTION && (uintptr_t)source - (uintptr_t)target >= BLOCK) {
    __asm__ volatile("rep movsb" : "+D"(target), "+S"(source), "+c"(size) : : "memory");
    return;
  }
  const size_t last = size - BLOCK;
  const bytes64 tail = *(const bytes64*)(source + last);
  for (size_t done = 0; done < last; done += BLOCK) {
    const bytes64 block = *(const bytes64*)(source + done);
    *(bytes64*)(target + done) = block;
  }
  *(bytes64*)(target + last) = tail;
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
    MOVE_ENDS(bytes32);
  } else if (size <= 128) {
    MOVE_ENDS(bytes64);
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
    FILL_ENDS(bytes16, (bytes16){} + word);
  } else if (size <= 64) {
    FILL_ENDS(bytes32, (bytes32){} + word);
  } else if (size < WORTH_A_STRING_INSTRUCTION) {
    const bytes64 block = (bytes64){} + word;
    for (size_t done = 0; done < size - BLOCK; done += BLOCK) *(bytes64*)(target + done) = block;
    *(bytes64*)(target + size - BLOCK) = block;
  } else {
    __asm__ volatile("rep stosb" : "+D"(target), "+c"(size) : "a"(byte) : "memory");
  }
  return to;
}

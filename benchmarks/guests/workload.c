#include <stdlib.h>
#include <string.h>

#include <mayfly/guest.h>

#include "compute.h"

MAYFLY_EXPORT(uint64_t, compute, int);

enum { page = 4096 };

#ifdef BALLAST_BYTES
// Initialised and writable: the kind of image that a reset by copying everything would find dearest.
#define TEXT(macro) #macro
#define FILL(size) ".pushsection .data.ballast, \"awR\"; .fill " TEXT(size) ", 1, 1; .popsection"
__asm__(FILL(BALLAST_BYTES));
#endif

static void empty(void) {}
MAYFLY_EXPORT(void, empty);

static void write_pages(int count) {
  static volatile char pages[64][page];
  for (int i = 0; i < count; ++i) pages[i][i * 64 % page] = 1;
}
MAYFLY_EXPORT(void, write_pages, int);

static int fill_heap(size_t size) {
  unsigned char* volatile block = malloc(size);
  memset(block, 1, size);
  const int last = block[size - 1];
  free(block);
  return last;
}
MAYFLY_EXPORT(int, fill_heap, size_t);

static void copy(struct mayfly_bytes from, struct mayfly_buffer to) { memcpy(to.data, from.data, from.size); }
MAYFLY_EXPORT(void, copy, struct mayfly_bytes, struct mayfly_buffer);

static void crash(void) { __builtin_trap(); }
MAYFLY_EXPORT(void, crash);

static int format(int number) {
  char* text = malloc(64);
  const int length = snprintf(text, 64, "%d %f", number, number / 3.0);
  free(text);
  return length;
}
MAYFLY_EXPORT(int, format, int);

int main(void) { mayfly_serve(); }

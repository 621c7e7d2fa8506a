// Changes its memory and its mappings, and shows them.
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <mayfly/guest.h>

enum { page = 4096, pages = 1200 };

static uint8_t* region;  // mapped during start-up, and partly filled
static uint8_t* heap;

static uint64_t sum(uint64_t address, size_t size) {
  uint64_t total = 0;
  for (const uint64_t* word = (const uint64_t*)address; size >= sizeof *word; size -= sizeof *word)
    total = total * 31 + *word++;
  return total;
}
MAYFLY_EXPORT(uint64_t, sum, uint64_t, size_t);

// Also writes to each page, which shows that it can.
static uint64_t fingerprint(void) {
  const uint64_t before = sum((uint64_t)region, pages * page) + sum((uint64_t)heap, pages * page);
  for (size_t i = 0; i < pages; i += 7) ((volatile uint8_t*)region)[i * page] = 1;
  return before + (uint64_t)syscall(SYS_brk, 0) +
         (uint64_t)mmap(NULL, page, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
}
MAYFLY_EXPORT(uint64_t, fingerprint);

// Each step is three 16-bit numbers: what to do, the first page, and how many.
static void churn(struct mayfly_bytes script) {
  const int anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
  for (const uint16_t* step = (const uint16_t*)script.data; script.size >= 6; step += 3, script.size -= 6) {
    const size_t first = step[1] % pages;
    const size_t size = (step[2] % (pages - first) + 1) * page;
    uint8_t* start = region + first * page;
    switch (step[0] % 9) {
      case 0:
        memset(heap + first * page, 0xee, size);
        break;
      case 1:
        (void)!getrandom(start, size, 0);
        break;  // the host writes these
      case 2:
        munmap(start, size);
        break;
      case 3:
        mprotect(start, size, PROT_READ);
        break;
      case 4:
        mprotect(start, size, PROT_NONE);
        break;
      case 5:
        madvise(start, size, MADV_DONTNEED);
        break;
      case 6:
        memset(mmap(start, size, PROT_READ | PROT_WRITE, anonymous | MAP_FIXED, -1, 0), 0xee, size);
        break;
      case 7:
        memset(mmap(NULL, size, PROT_READ | PROT_WRITE, anonymous, -1, 0), 0xee, size);
        break;
      default:
        memset(sbrk((intptr_t)size), 0xee, size);
    }
  }
}
MAYFLY_EXPORT(void, churn, struct mayfly_bytes);

static uint64_t fill(size_t size, int byte) { return (uint64_t)memset(malloc(size), byte, size); }
MAYFLY_EXPORT(uint64_t, fill, size_t, int);

static uint64_t place_of(struct mayfly_bytes bytes) { return (uint64_t)bytes.data; }
MAYFLY_EXPORT(uint64_t, place_of, struct mayfly_bytes);

// Uses a page, changes its protection, and tries again: to write, or with `reading`, to read.
static void use_after(const char* change, bool reading) {
  volatile uint8_t* byte = region;
  *byte = *byte + 1;
  if (strcmp(change, "munmap") == 0) munmap(region, page);
  if (strcmp(change, "none") == 0) mprotect(region, page, PROT_NONE);
  if (strcmp(change, "read") == 0) mprotect(region, page, PROT_READ);
  reading ? (void)*byte : (void)(*byte = 0);
}
MAYFLY_EXPORT(void, use_after, const char*, bool);

// With `prepare`, makes the page a function first.
static void run_region(bool prepare) {
  if (prepare) {
    region[0] = 0xc3;  // ret
    mprotect(region, page, PROT_READ | PROT_EXEC);
  }
  ((void (*)(void))region)();
}
MAYFLY_EXPORT(void, run_region, bool);

static void write_constant(bool unprotect) {
  static const uint8_t constant[page] __attribute__((aligned(page))) = {1};
  if (unprotect) mprotect((void*)constant, page, PROT_READ | PROT_WRITE);
  volatile uint8_t* volatile byte = (uint8_t*)constant;
  if (++*byte != 2) abort();
}
MAYFLY_EXPORT(void, write_constant, bool);

static uint64_t draw(void) {
  uint64_t number = 0;
  arc4random_buf(&number, sizeof number);
  return number;
}
MAYFLY_EXPORT(uint64_t, draw);

int main(void) {
  region = mmap(NULL, pages * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  heap = malloc(pages * page);
  for (size_t i = 0; i < pages; i += 1 + i % 37) region[i * page + i] = heap[i * page] = (uint8_t)(i | 1);
  draw();
  mayfly_serve();
}

#include "syscall_steps.h"

#include <mayfly/guest.h>

using namespace syscall_steps;

namespace {

// A snapshot cannot hold the fixture's descriptors, so the first call makes it.
void repeat(const char* path, int step, int times) {
  static Fixture fixture(path);
  fixture.path = path;
  while (times-- > 0) {
    if (!steps[step].run(fixture)) abort();
  }
}

}  // namespace

MAYFLY_EXPORT(void, repeat, const char*, int, int);
MAYFLY_EXPORT(void, read_clock, long);
MAYFLY_EXPORT(void, grow_heap, long);

int main() { mayfly_serve(); }

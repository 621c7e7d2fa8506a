#include <lz4.h>

#include "program.h"

static struct round_trip trip;

void prepare(void) { trip = make_round_trip(6 << 20); }

uint32_t run(void) {
  const int size = (int)trip.size;
  const int packed_size = LZ4_compress_default((char*)trip.original, (char*)trip.packed, size, size);
  require(LZ4_decompress_safe((char*)trip.packed, (char*)trip.unpacked, packed_size, size) == size);
  return finish_round_trip(&trip);
}

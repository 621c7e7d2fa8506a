#include <zstd.h>

#include "program.h"

static struct round_trip trip;

void prepare(void) { trip = make_round_trip(4 << 20); }

uint32_t run(void) {
  const size_t packed_size = ZSTD_compress(trip.packed, trip.size, trip.original, trip.size, ZSTD_CLEVEL_DEFAULT);
  require(!ZSTD_isError(packed_size));
  require(ZSTD_decompress(trip.unpacked, trip.size, trip.packed, packed_size) == trip.size);
  return finish_round_trip(&trip);
}

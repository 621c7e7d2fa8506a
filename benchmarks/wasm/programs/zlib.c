#include <zlib.h>

#include "program.h"

static struct round_trip trip;

void prepare(void) { trip = make_round_trip(512 << 10); }

uint32_t run(void) {
  uLongf packed_size = trip.size;
  uLongf size = trip.size;
  require(compress(trip.packed, &packed_size, trip.original, trip.size) == Z_OK);
  require(uncompress(trip.unpacked, &size, trip.packed, packed_size) == Z_OK);
  return finish_round_trip(&trip) + packed_size;
}

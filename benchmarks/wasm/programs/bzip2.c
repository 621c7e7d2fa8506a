#include <bzlib.h>

#include "program.h"

static struct round_trip trip;

void prepare(void) { trip = make_round_trip(320 << 10); }

void bz_internal_error(int code) { require(code == 0); }  // NOLINT(misc-use-internal-linkage): the library calls it

uint32_t run(void) {
  unsigned packed_size = trip.size;
  unsigned size = trip.size;
  require(BZ2_bzBuffToBuffCompress((char*)trip.packed, &packed_size, (char*)trip.original, size, 9, 0, 0) == BZ_OK);
  require(BZ2_bzBuffToBuffDecompress((char*)trip.unpacked, &size, (char*)trip.packed, packed_size, 0, 0) == BZ_OK);
  return finish_round_trip(&trip) + packed_size;
}

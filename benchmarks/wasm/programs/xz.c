#include <lzma.h>

#include "program.h"

static struct round_trip trip;

void prepare(void) { trip = make_round_trip(160 << 10); }

static size_t convert(lzma_stream* stream, const uint8_t* from, size_t size, uint8_t* to) {
  stream->next_in = from;
  stream->avail_in = size;
  stream->next_out = to;
  stream->avail_out = trip.size;
  require(lzma_code(stream, LZMA_FINISH) == LZMA_STREAM_END);
  const size_t made = stream->total_out;
  lzma_end(stream);
  return made;
}

uint32_t run(void) {
  lzma_options_lzma options;
  require(!lzma_lzma_preset(&options, LZMA_PRESET_DEFAULT));
  options.dict_size = 1 << 20;
  lzma_stream stream = LZMA_STREAM_INIT;
  require(lzma_alone_encoder(&stream, &options) == LZMA_OK);
  const size_t packed_size = convert(&stream, trip.original, trip.size, trip.packed);
  require(lzma_alone_decoder(&stream, UINT64_MAX) == LZMA_OK);
  convert(&stream, trip.packed, packed_size, trip.unpacked);
  return finish_round_trip(&trip) + packed_size;
}

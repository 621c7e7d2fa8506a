// What each program of the benchmark defines, and the inputs that it may make.
#pragma once

#include <stddef.h>
#include <stdint.h>

/// Makes the input, once.
__attribute__((visibility("default"))) void prepare(void);
/// Does the work that is timed, and gives a checksum of its result.
__attribute__((visibility("default"))) uint32_t run(void);

void require(int holds);
uint32_t next_random(void);
/// Quick beside any work that it checks.
uint32_t checksum(const void* bytes, size_t size);

/// Rows of RGB: gradients, edges and noise.
uint8_t* make_picture(int width, int height);

/// Prose, log lines and binary records, with room to pack and unpack them.
struct round_trip {
  size_t size;
  uint8_t *original, *packed, *unpacked;
};
struct round_trip make_round_trip(size_t size);
/// Requires that the bytes came back, and clears them. The packed ones may differ with the size of a pointer.
uint32_t finish_round_trip(const struct round_trip* trip);

/// One of a few thousand words, the first of them far more often.
const char* any_word(void);

#pragma once

#include <stddef.h>
#include <stdint.h>

#include <virtine.h>

struct dimensions {
  uint32_t width;
  uint32_t height;
};

// Decodes a PNG file to 8-bit RGBA pixels, which the caller frees.
virtine struct dimensions decode_png(virtine_in(size) const uint8_t* file, size_t size,
                                     virtine_alloc(4UL * result.width * result.height, 1 << 28) uint8_t** pixels);

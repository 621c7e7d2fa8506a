#define STB_IMAGE_RESIZE_IMPLEMENTATION
#include <stb/stb_image_resize.h>

#include "program.h"

enum { width = 1024, height = 768, small_width = 600, small_height = 450 };

static const uint8_t* picture;
static uint8_t small[small_width * small_height * 3];
static uint8_t large[width * height * 3];

void prepare(void) { picture = make_picture(width, height); }

uint32_t run(void) {
  require(stbir_resize_uint8(picture, width, height, 0, small, small_width, small_height, 0, 3));
  require(stbir_resize_uint8(small, small_width, small_height, 0, large, width, height, 0, 3));
  return checksum(large, sizeof large);
}

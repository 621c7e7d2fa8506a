// Ordinary libpng code. It needs no setjmp and frees nothing: an error aborts the guest, and each call has a new one.
#include "decode.h"

#include <png.h>
#include <stdlib.h>
#include <string.h>

struct reader {
  const uint8_t* next;
  size_t left;
};

static void read_bytes(png_structp png, png_bytep into, size_t count) {
  struct reader* reader = png_get_io_ptr(png);
  if (count > reader->left) png_error(png, "the file ends early");
  memcpy(into, reader->next, count);
  reader->next += count;
  reader->left -= count;
}

struct dimensions decode_png(const uint8_t* file, size_t size, uint8_t** pixels) {
  struct reader reader = {file, size};
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, NULL, NULL, NULL);
  png_infop info = png_create_info_struct(png);
  png_set_read_fn(png, &reader, read_bytes);
  png_read_info(png, info);
  png_set_expand(png);
  png_set_scale_16(png);
  png_set_gray_to_rgb(png);
  png_set_add_alpha(png, 0xff, PNG_FILLER_AFTER);
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);

  const struct dimensions image = {png_get_image_width(png, info), png_get_image_height(png, info)};
  const size_t row_size = png_get_rowbytes(png, info);
  *pixels = calloc(image.height, row_size);
  if (!*pixels) png_error(png, "the image is too large");
  for (int pass = 0; pass < passes; ++pass)
    for (uint32_t row = 0; row < image.height; ++row) png_read_row(png, *pixels + row * row_size, NULL);
  png_read_end(png, NULL);
  return image;
}

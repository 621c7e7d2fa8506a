#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STBI_NO_SIMD
#define STBI_NO_STDIO
#define STBI_NO_THREAD_LOCALS
#define STBI_ONLY_JPEG
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

#include "program.h"

enum { width = 1024, height = 768 };

static const uint8_t* picture;
static uint8_t file[width * height * 3];
static int file_size;

void prepare(void) { picture = make_picture(width, height); }

static void append(void*, void* bytes, int size) {
  for (int i = 0; i < size; ++i) file[file_size++] = ((uint8_t*)bytes)[i];
}

uint32_t run(void) {
  file_size = 0;
  require(stbi_write_jpg_to_func(append, NULL, width, height, 3, picture, 85));
  int columns = 0;
  int rows = 0;
  uint8_t* pixels = stbi_load_from_memory(file, file_size, &columns, &rows, NULL, 3);
  require(pixels != NULL);
  const uint32_t sum = checksum(pixels, (size_t)columns * rows * 3);
  stbi_image_free(pixels);
  return sum;
}

// png2pam FILE.png... writes each image to standard output as PAM, and carries on past those that are broken.
//
//   autoreconf --install && ./configure CC=mayfly-cc && make
#include <stdio.h>
#include <stdlib.h>

#include "decode.h"

static uint8_t* read_file(const char* path, size_t* size) {
  FILE* stream = fopen(path, "rb");
  if (!stream) return NULL;
  const long length = fseek(stream, 0, SEEK_END) == 0 ? ftell(stream) : -1;
  uint8_t* bytes = length >= 0 && fseek(stream, 0, SEEK_SET) == 0 ? malloc((size_t)length + 1) : NULL;
  if (bytes) *size = fread(bytes, 1, (size_t)length, stream);
  fclose(stream);
  return bytes;
}

static int convert(const char* path) {
  size_t size = 0;
  uint8_t* file = read_file(path, &size);
  if (!file) {
    perror(path);
    return 1;
  }

  struct dimensions image = {0, 0};
  uint8_t* pixels = NULL;
  const enum virtine_status status = virtine_try(image = decode_png(file, size, &pixels));
  free(file);
  if (status != VIRTINE_OK || !pixels) {
    fprintf(stderr, "%s: %s\n", path, virtine_error_message());
    return 1;
  }
  fputs(virtine_output(), stderr);  // libpng's warnings
  printf("P7\nWIDTH %u\nHEIGHT %u\nDEPTH 4\nMAXVAL 255\nTUPLTYPE RGB_ALPHA\nENDHDR\n", image.width, image.height);
  fwrite(pixels, 4UL * image.width, image.height, stdout);
  free(pixels);
  return 0;
}

int main(int argc, char** argv) {
  int failed = 0;
  for (int index = 1; index < argc; ++index) failed |= convert(argv[index]);
  return failed;
}

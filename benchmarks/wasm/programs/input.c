#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "program.h"

void require(int holds) {
  if (!holds) __builtin_trap();
}

uint32_t next_random(void) {
  static uint64_t state = 1;
  state = state * 6364136223846793005U + 1;
  return (uint32_t)(state >> 33);
}

uint32_t checksum(const void* bytes, size_t size) {
  uint32_t sum = (uint32_t)size;
  for (uint32_t i = 0; i < size / 4; ++i) {
    uint32_t word = 0;
    memcpy(&word, (const char*)bytes + 4 * i, sizeof word);
    sum += word ^ i;
  }
  return sum;
}

const char* any_word(void) {
  enum { most_bits = 12, longest = 10 };
  static char words[1 << most_bits][longest + 1];
  static const char letters[] = "eeeetttaaooiinnsshhrrdlcumwfgypbvk";
  const uint32_t bits = 1 + next_random() % most_bits;
  char* word = words[next_random() % (1U << bits)];
  if (word[0] == 0)
    for (uint32_t i = 2 + next_random() % (longest - 1); i-- > 0;)
      word[i] = letters[next_random() % (sizeof letters - 1)];
  return word;
}

static int write_record(char* into, size_t room, size_t offset) {
  const uint32_t number = next_random();
  switch (offset / 16384 % 4) {
    case 0:
      return snprintf(into, room, "%08zu GET /%s/%u 200 %u\n", offset, any_word(), number % 500, number % 9973);
    case 1: {
      const uint32_t record[] = {(uint32_t)offset, number % 16, number % 1000, 0};
      memcpy(into, record, sizeof record);
      return sizeof record;
    }
    default:
      return snprintf(into, room, "%s%s", any_word(), number % 12 == 0 ? ".\n" : " ");
  }
}

struct round_trip make_round_trip(size_t size) {
  enum { room = 64 };
  const struct round_trip trip = {size, malloc(size + room), malloc(size), malloc(size)};
  require(trip.original && trip.packed && trip.unpacked);
  for (size_t offset = 0; offset < size;) offset += write_record((char*)trip.original + offset, room, offset);
  return trip;
}

uint32_t finish_round_trip(const struct round_trip* trip) {
  const uint32_t sum = checksum(trip->unpacked, trip->size);
  require(sum == checksum(trip->original, trip->size));
  memset(trip->unpacked, 0, trip->size);
  return sum;
}

uint8_t* make_picture(int width, int height) {
  uint8_t* pixels = malloc((size_t)width * height * 3);
  require(pixels != NULL);
  for (int i = 0; i < width * height * 3; ++i) {
    const int x = i / 3 % width;
    const int y = i / 3 / width;
    const int gradient = (x * (1 + i % 3) + y * 2) * 160 / (3 * width + 2 * height);
    pixels[i] = (uint8_t)(gradient + (x * x + y * y) / 9000 % 2 * 70 + next_random() % 20);
  }
  return pixels;
}

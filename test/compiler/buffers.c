#include <stdlib.h>
#include <string.h>

#include "functions.h"

long transform(const unsigned char* from, long size, unsigned char* to, size_t capacity, long claim) {
  for (long i = 0; from && to && i < size && (size_t)i < capacity; ++i) to[i] = from[i] + 1;
  if (claim == -99) abort();
  return claim;
}

size_t count_nonzero(char* pixels, size_t width, size_t height) {
  size_t count = 0;
  for (size_t i = 0; i < width * height * channels; ++i) count += pixels[i]++ != 0;
  return count;
}

long distance(virtine_inout(count) int* a, int* b, int count) {
  for (int i = 0; i < count; ++i) b[i] += a[i];
  return b - a;
}

size_t sum_range(const int* begin, const int* end) {
  size_t sum = 0;
  while (begin != end) sum += *begin++;
  return sum;
}

void fill(char* to, size_t* length, struct divisor* result_divisor, size_t count, int divisor) {
  memset(to, 'x', *length);
  *length = count;
  result_divisor->x = divisor;
}

long text_length(const char* text) { return text ? (long)strlen(text) : -1; }

void squares(enum allocation how, int wanted, int** numbers, int* count) {
  *count = wanted;
  if (how == allocate_nothing) return;
  *numbers = malloc(2000 * sizeof(int));
  for (int i = 0; i < wanted; ++i) (*numbers)[i] = i * i;
  if (how == allocate_wild) *numbers = (int*)8;
  if (how == allocate_then_crash) abort();
}

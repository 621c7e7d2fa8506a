// Each workload is annotated, and where it is compared with native code, has a native twin made from the same text.
#pragma once

#include <stddef.h>  // NOLINT(modernize-deprecated-headers): this is a C header
#include <stdint.h>  // NOLINT(modernize-deprecated-headers)

void empty(void);  // NOLINT(modernize-redundant-void-arg)
void write_pages(int count);
void write_pages_in_large_image(int count);
void write_pages_after_malloc(int count);

int guest_fib(int n);
int native_fib(int n);

long guest_inflate(const uint8_t* packed, size_t size, uint8_t* plain, size_t capacity);
long native_inflate(const uint8_t* packed, size_t size, uint8_t* plain, size_t capacity);

// Reads and writes one byte in each page, so that a call's cost is that of passing the buffers.
void touch(const uint8_t* in, uint8_t* out, size_t size);

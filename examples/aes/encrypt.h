#pragma once

#include <stdbool.h>
#include <stdint.h>

#include <virtine.h>

enum { aes_block = 16 };

struct aes_bytes {
  uint8_t bytes[aes_block];
};

extern const struct virtine_config openssl;

// Encrypts with AES-128-CBC, and gives the bytes written, or -1. Only the last piece of a message may be part of a
// block; it gets padded.
virtine_config(openssl)
    virtine_on_error(-1) int encrypt_piece(struct aes_bytes key, struct aes_bytes iv,
                                           virtine_in(size) const uint8_t* plain, int size, bool is_last,
                                           virtine_out(size + aes_block, result) uint8_t* cipher);

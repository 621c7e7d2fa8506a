// aes KEY IV encrypts standard input as `openssl enc -aes-128-cbc -K KEY -iv IV` does, with a new guest for each piece.
//
//   mayfly-cc -O2 main.c encrypt.c -lcrypto -o aes
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "encrypt.h"

enum { piece = 16 << 10 };

static bool parse_hex(const char* text, struct aes_bytes* into) {
  if (strlen(text) != 2 * sizeof *into || text[strspn(text, "0123456789abcdefABCDEF")]) return false;
  for (size_t index = 0; index < sizeof *into; ++index)
    into->bytes[index] = (uint8_t)strtoul((char[]){text[2 * index], text[2 * index + 1], '\0'}, NULL, 16);
  return true;
}

int main(int argc, char** argv) {
  struct aes_bytes key;
  struct aes_bytes iv;
  if (argc != 3 || !parse_hex(argv[1], &key) || !parse_hex(argv[2], &iv)) {
    fputs("usage: aes KEY IV, each of 32 hexadecimal digits\n", stderr);
    return 2;
  }

  uint8_t plain[piece];
  uint8_t cipher[piece + aes_block];
  for (bool is_last = false; !is_last;) {
    const int size = (int)fread(plain, 1, piece, stdin);
    is_last = size < piece;
    const int written = encrypt_piece(key, iv, plain, size, is_last, cipher);
    if (written < aes_block) {
      fprintf(stderr, "aes: cannot encrypt. %s\n", virtine_error_message());
      return 1;
    }
    fwrite(cipher, 1, (size_t)written, stdout);
    memcpy(iv.bytes, cipher + written - aes_block, aes_block);
  }
  return ferror(stdin) || fflush(stdout) != 0;
}

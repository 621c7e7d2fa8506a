#include "encrypt.h"

#include <openssl/evp.h>

virtine_private static EVP_CIPHER_CTX* context;

// OpenSSL takes milliseconds to set itself up. This pays for that once, and each call starts from the result.
static void set_up(void) {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);  // the guest may read no file
  context = EVP_CIPHER_CTX_new();
  EVP_EncryptInit_ex2(context, EVP_aes_128_cbc(), NULL, NULL, NULL);
}

const struct virtine_config openssl = {.init = set_up};

int encrypt_piece(struct aes_bytes key, struct aes_bytes iv, const uint8_t* plain, int size, bool is_last,
                  uint8_t* cipher) {
  int written = 0;
  int padding = 0;
  const bool ok = EVP_EncryptInit_ex2(context, NULL, key.bytes, iv.bytes, NULL) &&
                  EVP_EncryptUpdate(context, cipher, &written, plain, size) &&
                  (!is_last || EVP_EncryptFinal_ex(context, cipher + written, &padding));
  return ok ? written + padding : -1;
}

#include <openssl/crypto.h>
#include <openssl/rand.h>

#include <mayfly/guest.h>

static unsigned long draw(void) {
  unsigned long number = 0;
  return RAND_bytes((unsigned char*)&number, sizeof number) == 1 ? number : 0;
}
MAYFLY_EXPORT(unsigned long, draw);

int main(void) {
  OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, NULL);
  if (draw() == 0) return 1;  // so the generator is seeded before the snapshot
  mayfly_serve();
}

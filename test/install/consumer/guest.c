#include <mayfly/guest.h>

static int twice(int n) { return 2 * n; }
MAYFLY_EXPORT(int, twice, int);

int main(void) { mayfly_serve(); }

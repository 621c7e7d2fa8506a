// Where an image goes once glibc has started. mayfly-ld links it with --wrap=main.
#include <stdio.h>

#include "native/start_up.h"

extern FILE* _IO_list_all;  // NOLINT(bugprone-reserved-identifier): glibc's list of open streams

// fflush takes every stream's lock, and so would add pages to each call's reset. Looking first only reads.
static void flush_streams(void) {
  for (const FILE* stream = _IO_list_all; stream; stream = stream->_chain) {
    if (stream->_IO_write_ptr > stream->_IO_write_base || stream->_mode > 0) {
      fflush(NULL);
      return;
    }
  }
}

int __wrap_main(void) {  // NOLINT(bugprone-reserved-identifier,misc-use-internal-linkage)
  start_up_and_serve(flush_streams);
  return 0;
}

// Where an image that has no C library begins.
#include "native/start_up.h"

// NOLINTNEXTLINE(bugprone-reserved-identifier,misc-use-internal-linkage): the ELF entry point
__attribute__((force_align_arg_pointer)) void _start(void) { start_up_and_serve(NULL); }

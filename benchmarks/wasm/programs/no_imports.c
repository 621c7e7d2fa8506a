// wasi-libc calls these. Defined here, they leave a module with nothing to import. No program needs what they do.
#include <stdint.h>

#define STUB(name, result, ...)                                                         \
  int32_t stub_##name(__VA_ARGS__) __asm__("__imported_wasi_snapshot_preview1_" #name); \
  int32_t stub_##name(__VA_ARGS__) { return result; }

enum { bad_descriptor = 8 };

// NOLINTBEGIN(misc-use-internal-linkage)

STUB(clock_time_get, 0, int32_t, int64_t, int32_t)
STUB(environ_get, 0, int32_t, int32_t)
STUB(environ_sizes_get, 0, int32_t, int32_t)
STUB(fd_close, bad_descriptor, int32_t)
STUB(fd_fdstat_get, bad_descriptor, int32_t, int32_t)
STUB(fd_fdstat_set_flags, bad_descriptor, int32_t, int32_t)
STUB(fd_prestat_dir_name, bad_descriptor, int32_t, int32_t, int32_t)
STUB(fd_prestat_get, bad_descriptor, int32_t, int32_t)
STUB(fd_read, bad_descriptor, int32_t, int32_t, int32_t, int32_t)
STUB(fd_renumber, bad_descriptor, int32_t, int32_t)
STUB(fd_seek, bad_descriptor, int32_t, int64_t, int32_t, int32_t)
STUB(fd_write, bad_descriptor, int32_t, int32_t, int32_t, int32_t)
STUB(path_open, bad_descriptor, int32_t, int32_t, int32_t, int32_t, int32_t, int64_t, int64_t, int32_t, int32_t)

void stub_proc_exit(int32_t) __asm__("__imported_wasi_snapshot_preview1_proc_exit");
void stub_proc_exit(int32_t) { __builtin_trap(); }
// NOLINTEND(misc-use-internal-linkage)

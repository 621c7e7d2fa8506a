/* Annotations that run a C or C++ function in a virtual machine of its own. Build with mayfly-cc or mayfly-c++.
 *
 *   virtine int fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
 */
#ifndef VIRTINE_H
#define VIRTINE_H

#include <mayfly/status.h>
#include <mayfly/stub.h>

/* ---- Functions ---- */

/* Each call runs in a guest of its own, in fresh state, with no rights. */
#define virtine MAYFLY_ANNOTATE("virtine")
/* Likewise, with every right that a policy can grant. */
#define virtine_permissive MAYFLY_ANNOTATE("virtine_permissive")
/* Likewise, as the named constant struct virtine_config says. */
#define virtine_config(...) MAYFLY_ANNOTATE_WITH("virtine_config", __VA_ARGS__) MAYFLY_USES(__VA_ARGS__)
/* A failed call returns this value, in place of ending the caller's virtine_try, throwing or aborting. */
#define virtine_on_error(...) MAYFLY_ANNOTATE_WITH("virtine_on_error", __VA_ARGS__)
/* Reserved, and for now a compile error. */
#define virtine_wasm MAYFLY_ANNOTATE("virtine_wasm")

/* A member that is left out takes its default. */
struct virtine_config {
  const char* const* allow; /* VIRTINE_ALLOW("stdio", "read:/srv/www"); by default, no rights */
  uint64_t timeout_ms;      /* on the wall clock; by default, none */
  uint64_t cpu_ms;          /* by default, 30 s */
  size_t memory_bytes;      /* globals, heap, mappings and arguments together; by default, 1 GiB */
  size_t stack_bytes;       /* by default, 8 MiB */
  MAYFLY_BOOL keep_state;   /* the config's functions share one guest, which lasts until a call fails */
  /* NOLINTNEXTLINE(modernize-redundant-void-arg) */
  void (*init)(void); /* runs once in the guest, before the snapshot */
};

#define VIRTINE_ALLOW(...) (__extension__(const char* const[]){__VA_ARGS__, NULL})

/* ---- Parameters. An extent counts elements, and is an expression over the function's parameters. ---- */

/* virtine_in(count): the guest gets a copy. */
#define virtine_in(...) MAYFLY_ANNOTATE_WITH("virtine_in", __VA_ARGS__)
/* virtine_out(count) or virtine_out(count, used): the guest gets zeros, and the caller gets all or `used` back.
 * In `used`, `result` names the return value. */
#define virtine_out(...) MAYFLY_ANNOTATE_WITH("virtine_out", __VA_ARGS__)
/* virtine_inout(count) or virtine_inout(count, used): both of those. */
#define virtine_inout(...) MAYFLY_ANNOTATE_WITH("virtine_inout", __VA_ARGS__)
/* virtine_alloc(count, most) T** p: the function stores a malloc'ed buffer in *p, and the caller gets a malloc'ed
 * copy. */
#define virtine_alloc(...) MAYFLY_ANNOTATE_WITH("virtine_alloc", __VA_ARGS__)
/* The guest gets a copy of the string. */
#define virtine_str MAYFLY_ANNOTATE("virtine_str")
/* The guest may use the descriptor until the call ends. */
#define virtine_fd MAYFLY_ANNOTATE("virtine_fd")

/* ---- Globals ---- */

/* The guest has its own, which is never copied from the host. */
#define virtine_private MAYFLY_ANNOTATE("virtine_private")

/* ---- Failures ---- */

/* Evaluates the expression, and yields an enum virtine_status. A call that fails abandons the rest of it. */
#define virtine_try(...) MAYFLY_TRY(__VA_ARGS__)

/* These describe the thread's last call. The texts last until its next one. */
MAYFLY_C_API enum virtine_status virtine_last_status(void);
MAYFLY_C_API const char* virtine_error_message(void);
/* What a guest without the `stdio` rule printed. */
MAYFLY_C_API const char* virtine_output(void);

#endif

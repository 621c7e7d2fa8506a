// The C functions that the tests call. Their definitions need not repeat these annotations.
#pragma once

// NOLINTBEGIN(modernize-*): this is a C header
#include <stdbool.h>
#include <virtine.h>

#ifdef __cplusplus
extern "C" {
#endif

// ---- values.c ----

struct padded {
  char letter;
  long number;
  unsigned low : 3, : 9, high : 5;
  struct {
    short small;
    int large;
  } pairs[3];
  union {
    char one;
    char three[3];
    short two;
  } either;
  long double wide;
  bool flag;
};

struct point {
  float x, y;
};

virtine int fib(int n);
virtine int twice_fib(int n);
virtine double sum_of_scalars(char a, short b, unsigned c, long d, float e, double f, bool g, long double h, int i);
virtine struct point turned(struct point point);
virtine struct padded doubled(struct padded value);
// Gives the bytes of both structs and of padded_global, as the guest sees them.
virtine void bytes_of(struct padded value, virtine_in(1) const struct padded* pointed,
                      virtine_out(3 * sizeof(struct padded)) unsigned char* bytes);
extern struct padded padded_global;
virtine void spoil_bools(virtine_out(2) bool* flags);
int call_static_through_pointer(int n);

// ---- buffers.c ----

enum { channels = 3 };
#define ROUNDED_UP(n) (((n) + 7) & ~7)

// Copies `size` bytes and adds one to each, unless a pointer is null. Then returns `claim`, or crashes if that is -99.
virtine long transform(virtine_in(size) const unsigned char* from, long size,
                       virtine_out(capacity, result) unsigned char* to, size_t capacity, long claim);
virtine size_t count_nonzero(virtine_out(ROUNDED_UP(width * height * channels)) char* pixels, size_t width,
                             size_t height);
// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): each extent uses its own declaration's names
virtine long distance(virtine_inout(n) int* first, virtine_inout(n) int* second, int n);
virtine size_t sum_range(virtine_in(end - begin) const int* begin, virtine_in(0) const int* end);
struct divisor {
  int x;
};
// Stores `count` and `divisor` where the extent reads them.
virtine void fill(virtine_out(*length, *length / result_divisor->x) char* to, virtine_inout(1) size_t* length,
                  virtine_out(1) struct divisor* result_divisor, size_t count, int divisor);
virtine long text_length(virtine_str const char* text);

enum allocation { allocate_well, allocate_nothing, allocate_wild, allocate_then_crash };
virtine void squares(enum allocation how, int wanted, virtine_alloc(*count, 1000) int** numbers,
                     virtine_out(1) int* count);

// ---- state.c, and elsewhere.c which has no annotation ----

extern int shared_number;
extern int shared_table[4];
void set_hidden_number(int value);
int hidden_number(void);
void set_thread_number(int value);
const char* name_of(int index);
int constructor_runs(void);

virtine int read_and_spoil_globals(void);
virtine int name_length(int index);
virtine int guest_constructor_runs(void);
virtine int first_of_table(virtine_inout(1) int* number);

extern const struct virtine_config stack_config;
extern int stack_base;
virtine_config(stack_config) int push(int value);
virtine_config(stack_config) int total(void);
virtine_config(stack_config) long megabyte(virtine_alloc(result, 1 << 20) char** bytes);

extern const struct virtine_config prepared_config;
extern int seed;
virtine_config(prepared_config) long prepared_value(void);

// ---- failures.c ----

enum mishap { no_mishap, null_access, endless_loop, calls_exit, opens_file, large_frame, exhausts_heap, prints };
extern const struct virtine_config strict_config;
virtine_config(strict_config) int misbehave(enum mishap mishap);
virtine virtine_on_error(-channels) int divide(int dividend, int divisor);
virtine int try_inside_guest(void);
virtine long write_to(virtine_fd int descriptor, virtine_str const char* text);
virtine_permissive long size_of_file(virtine_str const char* path);

struct attempt {
  enum virtine_status outer, inner;
  int first, second, third;
};
struct attempt try_in_c(enum mishap inner, enum mishap outer);
enum virtine_status try_callback_in_c(void (*callback)(void));
extern enum virtine_status status_in_constructor;

#ifdef __cplusplus
}
#endif
// NOLINTEND(modernize-*)

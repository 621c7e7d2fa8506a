/* What <virtine.h>, the code that mayfly-cc generates, and libmayfly say to each other. Programs name nothing here
 * but virtine_error. Programs of any age include this, so it keeps to C89 and C++11. */
#ifndef MAYFLY_STUB_H
#define MAYFLY_STUB_H

/* NOLINTBEGIN(modernize-*,readability-redundant-typename,bugprone-macro-parentheses) */
#include <setjmp.h>
#include <stddef.h>
#include <stdint.h>

#include <mayfly/status.h>

#ifdef __cplusplus
extern "C++" { /* C headers get included inside extern "C" */
#include <stdexcept>
}
#define MAYFLY_BOOL bool
#define MAYFLY_C_API extern "C" MAYFLY_API
#else
#define MAYFLY_BOOL _Bool
#define MAYFLY_C_API MAYFLY_API
#endif

/* Only the plugin declares virtine_needs_mayfly_cc, and only after preprocessing, so no other compiler accepts an
 * annotation. Analysers make no code, and may pass over them. */
#ifdef __clang_analyzer__
#define MAYFLY_ANNOTATE(text)
#define MAYFLY_USES(variable) __attribute__((__annotate__("uses", &(variable))))
#else
#define MAYFLY_USES(variable)
#define MAYFLY_ANNOTATE(text) __attribute__((__annotate__(text, sizeof(virtine_needs_mayfly_cc))))
#endif
#define MAYFLY_ANNOTATE_WITH(name, ...) MAYFLY_ANNOTATE(name ":" #__VA_ARGS__)

/* ---- Calls ---- */

#define MAYFLY_MOST_STUB_PARAMETERS 32

/* Wide enough that an extent's arithmetic is exact. */
__extension__ typedef __int128 mayfly_extent;

/* Bits of a type that hold no value: `length` bytes at `offset`, `repeat` times, of which the bits `keep` do count. */
struct mayfly_hole {
  uint64_t offset, length, stride, repeat, keep;
};

struct mayfly_layout {
  uint64_t size;
  const struct mayfly_hole* holes;
  uint64_t hole_count;
};

/* How a parameter crosses, and so what its mayfly_value addresses, and what its place in the frame holds. */
enum mayfly_passing {
  MAYFLY_PASS_NOTHING,    /* a void result */
  MAYFLY_PASS_VALUE,      /* the value itself */
  MAYFLY_PASS_DESCRIPTOR, /* an int */
  MAYFLY_PASS_STRING,     /* a pointer; in the frame, a mayfly_elements, as for all that follow */
  MAYFLY_PASS_POINTER,    /* a pointer to `count` elements */
  MAYFLY_PASS_ALLOCATION, /* a pointer to a pointer, which receives `used` elements, and at most `count` */
  MAYFLY_PASS_VIEW,       /* a mayfly_sequence that borrows its elements */
  MAYFLY_PASS_CONTAINER   /* a mayfly_sequence that owns them */
};

/* In the guest's addresses. */
struct mayfly_elements {
  void* data;
  size_t count;
  void** to_free; /* where the host notes an allocation that it has copied, for the guest's next call to free */
};

/* A C++ range on the host. */
struct mayfly_sequence {
  const void* object;
  const void* data;
  size_t count;
  void* (*make_room)(struct mayfly_sequence*, size_t count); /* for the elements that will replace these */
};

/* One argument of one call, or its result. */
struct mayfly_value {
  void* address;
  void* first; /* if an extent reads what the guest wrote here: room for the first element */
};

struct mayfly_parameter {
  const char* name;
  enum mayfly_passing passing;
  MAYFLY_BOOL in, out;
  size_t offset; /* in the frame */
  struct mayfly_layout element;
  mayfly_extent (*count)(const struct mayfly_value*); /* evaluated before the call; null for one element */
  mayfly_extent (*used)(const struct mayfly_value*);  /* evaluated after it; null for all of them */
};

/* A global whose value calls carry into the guest. mayfly-ld writes this and the next two, as words. */
struct mayfly_global {
  const char* name;
  void* address;         /* null if thread-local */
  void* (*locate)(void); /* otherwise null */
  uint64_t guest_address;
  uint64_t file_offset; /* in the image, if the guest's start-up reads it; otherwise 0 */
  uint64_t guest_may_write;
  uint64_t count;
  struct mayfly_layout element;
};

struct mayfly_image {
  const void* elf;
  uint64_t size;
  const struct mayfly_global* globals;
  uint64_t global_count;
  void* started;    /* the runtime's, and null until the first call */
  uint64_t starter; /* likewise */
};

struct mayfly_link {
  struct mayfly_image* image;
  const char* record_name;
  const void* record; /* the runtime's */
};

struct virtine_config;

struct mayfly_function {
  const char* name;
  struct mayfly_link* link;
  const struct virtine_config* config; /* may be null */
  MAYFLY_BOOL permissive;
  size_t frame_size;
  size_t count;
  const struct mayfly_parameter* parameters; /* the result is the first */
};

/* Makes the call. If it fails, nothing that the values address has changed but the result. */
MAYFLY_C_API enum virtine_status mayfly_stub_call(const struct mayfly_function*, const struct mayfly_value*);

/* Passes the thread's last failure to the nearest virtine_try or `catch`. With neither, prints it and aborts. */
MAYFLY_C_API __attribute__((__noreturn__)) void mayfly_stub_raise(void);

/* One exact step of an extent, named by its C operator; '<' and '>' shift. Overflow, division by zero and any other
 * operator give a value that spoils every later step, and then the call. */
MAYFLY_C_API mayfly_extent mayfly_stub_step(int operation, mayfly_extent, mayfly_extent);

/* Defined nowhere. The plugin puts a call at the top of each annotated body, and its pass takes it out again. */
MAYFLY_C_API void mayfly_stub_bind(const char* name, void (*stub)(void), void (*entry)(char*), struct mayfly_link*,
                                   const struct virtine_config*);

/* ---- virtine_try ---- */

struct mayfly_try {
  jmp_buf resume;
  struct mayfly_try* outer;
  void* frame;
  enum virtine_status status;
};

MAYFLY_C_API void mayfly_try_begin(struct mayfly_try*, void* frame);
/* May be called twice. */
MAYFLY_C_API enum virtine_status mayfly_try_end(struct mayfly_try*);

/* clang-format off */
#define MAYFLY_NESTABLE(declaration)                                               \
  _Pragma("GCC diagnostic push") _Pragma("GCC diagnostic ignored \"-Wshadow\"")    \
  declaration;                                                                     \
  _Pragma("GCC diagnostic pop")

#if defined(__cplusplus) && defined(__cpp_exceptions)
#define MAYFLY_TRY(...) (__extension__({                                           \
    MAYFLY_NESTABLE(::virtine_status mayfly_status = VIRTINE_OK)                   \
    try {                                                                          \
      static_cast<void>(__VA_ARGS__);                                              \
    } catch (const ::virtine_error& mayfly_error) {                                \
      mayfly_status = mayfly_error.status();                                       \
    }                                                                              \
    mayfly_status;                                                                 \
  }))
#else
#define MAYFLY_TRY(...) (__extension__({                                           \
    MAYFLY_NESTABLE(struct mayfly_try mayfly_scope __attribute__((__cleanup__(mayfly_try_end)))) \
    mayfly_try_begin(&mayfly_scope, __builtin_frame_address(0));                   \
    if (!setjmp(mayfly_scope.resume)) (void)(__VA_ARGS__);                         \
    mayfly_try_end(&mayfly_scope);                                                 \
  }))
#endif
/* clang-format on */

#ifdef __cplusplus
extern "C++" {
/* What a failed call throws. */
class MAYFLY_API virtine_error : public std::runtime_error {
 public:
  virtine_error(virtine_status cause, const char* message) : std::runtime_error(message), status_(cause) {}
  virtine_status status() const noexcept { return status_; }

 private:
  virtine_status status_;
};

/* A range argument on the host, and the container that will replace it once the call has succeeded. */
template <class Range>
struct mayfly_borrowed : mayfly_sequence {
  explicit mayfly_borrowed(const Range& range) : mayfly_sequence{&range, range.data(), range.size(), nullptr} {}
};

template <class Container>
struct mayfly_replaced : mayfly_sequence {
  mayfly_replaced() : mayfly_sequence{nullptr, nullptr, 0, grow} {}
  explicit mayfly_replaced(const Container& old) : mayfly_sequence{&old, old.data(), old.size(), grow} {}

  static void* grow(mayfly_sequence* sequence, size_t size) {
    Container& container = static_cast<mayfly_replaced*>(sequence)->replacement;
    container.resize(size);
    return size ? &container[0] : nullptr;
  }

  Container&& take() { return static_cast<Container&&>(replacement); }

  Container replacement;
};

/* The same in the guest. */
template <class View>
View mayfly_view_of(const mayfly_elements& elements) {
  return View(static_cast<typename View::value_type*>(elements.data), elements.count);
}

template <class Container>
Container mayfly_copy_of(const mayfly_elements& elements) {
  const auto* first = static_cast<const typename Container::value_type*>(elements.data);
  return Container(first, first + elements.count);
}

/* The host reads a container after the entry has returned, so it lives in `kept` until the next call. */
template <class Container>
void mayfly_publish(mayfly_elements& elements, Container*& kept, Container container) {
  delete kept;
  kept = new Container(static_cast<Container&&>(container));
  elements.data = const_cast<typename Container::value_type*>(kept->data());
  elements.count = kept->size();
}
}
#endif
/* NOLINTEND(modernize-*,readability-redundant-typename,bugprone-macro-parentheses) */

#endif

// For programs that run inside a guest, in C or C++. Build one with any compiler, and -static.
//
//   MAYFLY_IMPORT(void, note, const char*);    // declares void note(const char*), which the host supplies
//
//   static int add(int a, int b) { return a + b; }
//   MAYFLY_EXPORT(int, add, int, int);         // the result's type, the name, the parameters' types
//
//   int main(void) {
//     /* whatever happens here is in the snapshot */
//     mayfly_serve();
//   }
//
// The types are integers, float, double, bool, const char*, struct mayfly_bytes, and struct mayfly_buffer (which
// cannot be a result). What a guest is given lasts until its call ends. What it gives is copied at once.
#ifndef MAYFLY_GUEST_H
#define MAYFLY_GUEST_H

// These are macros over types, for C as well.
// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-reserved-identifier,misc-use-anonymous-namespace,modernize-*)

#include <mayfly/abi.h>

#if __STDC_HOSTED__
#include <stdio.h>
static inline void mayfly_flush_(void) { (void)fflush(NULL); }
#else
#define mayfly_flush_ 0
#endif

// Ends the guest's start-up. From here on it runs only the functions that the host calls.
__attribute__((noreturn)) static inline void mayfly_serve(void) {
  ((void (*)(void (*)(void)))MAYFLY_GATE_SERVE)(mayfly_flush_);
  __builtin_unreachable();
}

#define MAYFLY_EXPORT(R, ...) MAYFLY_EXPORT_(R, MAYFLY_FIRST_(__VA_ARGS__, ), __VA_ARGS__)
#define MAYFLY_IMPORT(R, ...) MAYFLY_IMPORT_(R, MAYFLY_FIRST_(__VA_ARGS__, ), __VA_ARGS__)

// The rest is how those two work. Their trailing arguments are the name, then the parameters' types.

#define MAYFLY_EXPORT_(R, name, ...)                                                                               \
  static void MAYFLY_JOIN_(mayfly_entry_, name)(void* slots) {                                                     \
    union mayfly_slot* frame = (union mayfly_slot*)slots;                                                          \
    R (*function)(MAYFLY_LIST_(MAYFLY_PARAMETER_, void, __VA_ARGS__)) = name; /* checks the signature */           \
    (void)frame;                                                                                                   \
    MAYFLY_UNLESS_VOID_(R, MAYFLY_PARAMETER_(R, 0) =) function(MAYFLY_LIST_(MAYFLY_LOAD_, , __VA_ARGS__));         \
    MAYFLY_UNLESS_VOID_(R, MAYFLY_STORE_(R, 0));                                                                   \
  }                                                                                                                \
  MAYFLY_RECORD_(MAYFLY_EXPORTS_SECTION, MAYFLY_JOIN_(mayfly_export_, name), MAYFLY_JOIN_(mayfly_entry_, name), R, \
                 __VA_ARGS__)

#define MAYFLY_IMPORT_(R, name, ...)                                                             \
  MAYFLY_RECORD_(MAYFLY_IMPORTS_SECTION, MAYFLY_JOIN_(mayfly_import_, name), 0, R, __VA_ARGS__); \
  __attribute__((unused)) static R name(MAYFLY_LIST_(MAYFLY_PARAMETER_, void, __VA_ARGS__)) {    \
    union mayfly_slot frame[MAYFLY_MOST_PARAMETERS + 1];                                         \
    MAYFLY_LIST_(MAYFLY_STORE_, , __VA_ARGS__);                                                  \
    ((void (*)(const struct mayfly_record*, union mayfly_slot*))MAYFLY_GATE_CALL_HOST)(          \
        &MAYFLY_JOIN_(mayfly_import_, name), frame);                                             \
    MAYFLY_UNLESS_VOID_(R, return MAYFLY_LOAD_(R, 0));                                           \
  }                                                                                              \
  struct mayfly_takes_a_semicolon_

#define MAYFLY_RECORD_(section_name, variable, entry, R, ...)                                                     \
  __attribute__((used, retain, aligned(8), section(section_name))) static const struct mayfly_record variable = { \
      MAYFLY_ABI_VERSION,                                                                                         \
      {MAYFLY_TYPE_OF_(R, 0), MAYFLY_LIST_(MAYFLY_TYPE_OF_, , __VA_ARGS__)},                                      \
      entry,                                                                                                      \
      MAYFLY_NAME_(__VA_ARGS__, )}

#define MAYFLY_PARAMETER_(T, i) T parameter_##i
#define MAYFLY_LOAD_(T, i)                                    \
  __extension__({                                             \
    T value;                                                  \
    __builtin_memcpy((void*)&value, &frame[i], sizeof value); \
    value;                                                    \
  })
#define MAYFLY_STORE_(T, i) __builtin_memcpy(&frame[i], (const void*)&parameter_##i, sizeof(T))

#define MAYFLY_FIRST_(first, ...) first
#define MAYFLY_SECOND_(first, second, ...) second
#define MAYFLY_NAME_(name, ...) #name
#define MAYFLY_PASTE_(a, b) a##b
#define MAYFLY_JOIN_(a, b) MAYFLY_PASTE_(a, b)
#define MAYFLY_APPLY_(macro, ...) macro(__VA_ARGS__)

#define MAYFLY_IS_void , ,
#define MAYFLY_UNLESS_VOID_(R, code) MAYFLY_APPLY_(MAYFLY_SECOND_, MAYFLY_IS_##R, code, )

// f(type, 1), f(type, 2) and so on for each parameter, or `none`.
#define MAYFLY_LIST_(f, none, ...) \
  MAYFLY_JOIN_(MAYFLY_LIST_, MAYFLY_COUNT_(__VA_ARGS__, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0, ))(f, none, __VA_ARGS__)
#define MAYFLY_COUNT_(name, a, b, c, d, e, f, g, h, i, j, count, ...) count
#define MAYFLY_LIST_0(F, none, name) none
#define MAYFLY_LIST_1(F, none, name, a) F(a, 1)
#define MAYFLY_LIST_2(F, none, name, a, b) F(a, 1), F(b, 2)
#define MAYFLY_LIST_3(F, none, name, a, b, c) F(a, 1), F(b, 2), F(c, 3)
#define MAYFLY_LIST_4(F, none, name, a, b, c, d) MAYFLY_LIST_3(F, , , a, b, c), F(d, 4)
#define MAYFLY_LIST_5(F, none, name, a, b, c, d, e) MAYFLY_LIST_4(F, , , a, b, c, d), F(e, 5)
#define MAYFLY_LIST_6(F, none, name, a, b, c, d, e, f) MAYFLY_LIST_5(F, , , a, b, c, d, e), F(f, 6)
#define MAYFLY_LIST_7(F, none, name, a, b, c, d, e, f, g) MAYFLY_LIST_6(F, , , a, b, c, d, e, f), F(g, 7)
#define MAYFLY_LIST_8(F, none, name, a, b, c, d, e, f, g, h) MAYFLY_LIST_7(F, , , a, b, c, d, e, f, g), F(h, 8)
#define MAYFLY_LIST_9(F, none, name, a, b, c, d, e, f, g, h, i) MAYFLY_LIST_8(F, , , a, b, c, d, e, f, g, h), F(i, 9)
#define MAYFLY_LIST_10(F, none, name, a, b, c, d, e, f, g, h, i, j) \
  MAYFLY_LIST_9(F, , , a, b, c, d, e, f, g, h, i), F(j, 10)

// Any other type fails to compile.
// clang-format off
#define MAYFLY_TYPES_(F)                                                                                            \
  F(void, VOID) F(MAYFLY_BOOL_, BOOL) F(float, FLOAT) F(double, DOUBLE)                                             \
  F(char, INT8) F(signed char, INT8) F(short, INT16) F(int, INT32) F(long, INT64) F(long long, INT64)               \
  F(unsigned char, UINT8) F(unsigned short, UINT16) F(unsigned, UINT32) F(unsigned long, UINT64)                    \
  F(unsigned long long, UINT64) F(const char*, STRING) F(struct mayfly_bytes, BYTES) F(struct mayfly_buffer, BUFFER)
// clang-format on

#ifdef __cplusplus
#define MAYFLY_BOOL_ bool
#define MAYFLY_CASE_(T, name) \
  constexpr uint8_t mayfly_type_of_(T*) noexcept { return MAYFLY_TYPE_##name; }
MAYFLY_TYPES_(MAYFLY_CASE_)
template <class T>
void mayfly_type_of_(T*) = delete;
#define MAYFLY_TYPE_OF_(T, i) mayfly_type_of_((T*)0)
#else
#define MAYFLY_BOOL_ _Bool
#define MAYFLY_CASE_(T, name) , T* : MAYFLY_TYPE_##name
#define MAYFLY_TYPE_OF_(T, i) _Generic((T*)0 MAYFLY_TYPES_(MAYFLY_CASE_))
#endif

// NOLINTEND(bugprone-macro-parentheses,bugprone-reserved-identifier,misc-use-anonymous-namespace,modernize-*)

#endif

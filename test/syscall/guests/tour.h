// The tour makes every syscall in the table, well and badly, and prints only what must be the same on Linux.
#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <type_traits>

template <class T>
long word(T value) {
  if constexpr (std::is_pointer_v<T> || std::is_null_pointer_v<T>) {
    return reinterpret_cast<long>(value);
  } else {
    return static_cast<long>(value);
  }
}

/// Gives the result, or -errno.
template <class... Arguments>
long make(long number, Arguments... arguments) {
  const long result = syscall(number, word(arguments)..., 0L, 0L, 0L, 0L, 0L, 0L);
  return result == -1 ? -errno : result;
}

inline long show(const char* what, long value) {
  printf("%s = %ld\n", what, value);
  return value;
}

#define MAKE(name, ...) make(SYS_##name __VA_OPT__(, ) __VA_ARGS__)
#define TRY(name, ...) show(#name "(" #__VA_ARGS__ ")", MAKE(name, __VA_ARGS__))
#define SHOW(expression) show(#expression, word(expression))

inline constexpr long nowhere = 8;  // an address that is never mapped
inline constexpr int closed = 99;   // a descriptor that is never open

void tour_files();
void tour_directories();
void tour_descriptors();
void tour_polling();
void tour_sockets();
void tour_memory();
void tour_time();
void tour_identity();
void tour_signals();

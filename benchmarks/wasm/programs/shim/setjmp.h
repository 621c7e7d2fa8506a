// wasi-libc has no setjmp, and the scripts throw nothing. The native side does without it too.
#pragma once

typedef int jmp_buf[1];

#define setjmp(buffer) 0
#define longjmp(buffer, value) __builtin_trap()
#define _setjmp setjmp    // NOLINT(bugprone-reserved-identifier)
#define _longjmp longjmp  // NOLINT(bugprone-reserved-identifier)

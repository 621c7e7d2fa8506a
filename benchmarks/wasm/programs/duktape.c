#include <duktape.h>

#include "program.h"

// Calls, objects, JSON, regular expressions, sorting and arrays.
static const char script[] =
    "(function () {\n"
    "  function fib(n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }\n"
    "  var sum = fib(21), seed = 1, rows = [], sieve = [], i, j;\n"
    "  for (i = 0; i < 1500; i++) {\n"
    "    seed = seed * 48271 % 2147483647;\n"
    "    rows.push({id: i, name: 'user' + seed % 997, score: seed % 10000 / 8, tags: ['a' + i % 7, 'b']});\n"
    "  }\n"
    "  var text = JSON.stringify(rows);\n"
    "  rows = JSON.parse(text).sort(function (a, b) { return a.score - b.score || a.id - b.id; });\n"
    "  sum += text.match(/user[0-9]*7\\b/g).length + rows[750].id;\n"
    "  for (i = 0; i < 30000; i++) sieve[i] = true;\n"
    "  for (i = 2; i < 30000; i++) if (sieve[i]) for (sum++, j = i * i; j < 30000; j += i) sieve[j] = false;\n"
    "  return sum;\n"
    "})()";

void prepare(void) {}

uint32_t run(void) {
  duk_context* heap = duk_create_heap_default();
  duk_eval_string(heap, script);
  const uint32_t sum = duk_require_uint(heap, -1);
  duk_destroy_heap(heap);
  return sum;
}

// The guest: a calculator in reverse Polish notation. It checks nothing, since no request can hurt the next.
#include <stdlib.h>
#include <string.h>

#include <mayfly/guest.h>

MAYFLY_IMPORT(long, add_to_counter, const char*, long);
MAYFLY_IMPORT(long, client_port);

static long apply(char operation, long left, long right) {
  if (operation == '+') return left + right;
  if (operation == '-') return left - right;
  return operation == '*' ? left * right : left / right;
}

static long collatz_steps(long number) {
  volatile long steps = 0;
  for (; number != 1; ++steps) number = number % 2 == 0 ? number / 2 : 3 * number + 1;
  return steps;
}

static long evaluate(const char* line) {
  static long stack[1024];
  long* top = stack;
  for (char* word = strtok(strdup(line), " \r\n"); word; word = strtok(NULL, " \r\n")) {
    if (strchr("+-*/", word[0]) && word[1] == '\0') {
      --top;
      *top = apply(word[0], top[0], top[1]);
    } else if (word[0] == '@') {
      *top = add_to_counter(word + 1, *top);
    } else if (strcmp(word, "collatz") == 0) {
      *top = collatz_steps(*top);
    } else {
      *++top = strcmp(word, "port") == 0 ? client_port() : strtol(word, NULL, 0);
    }
  }
  return *top;
}
MAYFLY_EXPORT(long, evaluate, const char*);

int main(void) { mayfly_serve(); }

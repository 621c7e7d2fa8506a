#include "annotation/extent.h"

namespace mayfly::core {
namespace {

bool is_sound(mayfly_extent value) { return value > -spoiled_extent && value < spoiled_extent; }

mayfly_extent product(mayfly_extent left, mayfly_extent right) {
  mayfly_extent result = 0;
  return __builtin_mul_overflow(left, right, &result) ? spoiled_extent : result;
}

mayfly_extent step(int operation, mayfly_extent left, mayfly_extent right) {
  const bool can_shift = right >= 0 && right < 64;
  switch (operation) {
    case '+':
      return left + right;
    case '-':
      return left - right;
    case '*':
      return product(left, right);
    case '/':
      return right != 0 ? left / right : spoiled_extent;
    case '%':
      return right != 0 ? left % right : spoiled_extent;
    case '&':
      return left & right;
    case '|':
      return left | right;
    case '^':
      return left ^ right;
    case '<':
      return can_shift ? product(left, mayfly_extent{1} << right) : spoiled_extent;
    case '>':
      return can_shift ? left >> right : spoiled_extent;
    default:
      return spoiled_extent;
  }
}

}  // namespace
}  // namespace mayfly::core

mayfly_extent mayfly_stub_step(int operation, mayfly_extent left, mayfly_extent right) {
  using namespace mayfly::core;
  const mayfly_extent result = is_sound(left) && is_sound(right) ? step(operation, left, right) : spoiled_extent;
  return is_sound(result) ? result : spoiled_extent;
}

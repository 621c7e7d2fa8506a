#include <lauxlib.h>
#include <lualib.h>

#include "program.h"

// Calls, allocation, sorting, strings and floating point.
static const char script[] =
    "local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end\n"
    "local function tree(depth) return depth == 0 and {} or {tree(depth - 1), tree(depth - 1)} end\n"
    "local function nodes(t) return t[1] and 1 + nodes(t[1]) + nodes(t[2]) or 1 end\n"
    "local sum, seed, numbers, words, seen = fib(25), 1, {}, {}, {}\n"
    "for i = 1, 12 do sum = sum + nodes(tree(11)) end\n"
    "for i = 1, 10000 do\n"
    "  seed = seed * 48271 % 2147483647\n"
    "  numbers[i], words[i] = seed, 'w' .. seed % 997\n"
    "end\n"
    "table.sort(numbers, function(a, b) return a > b end)\n"
    "for word in table.concat(words, ' '):gmatch('%w+') do seen[word] = (seen[word] or 0) + 1 end\n"
    "for point = 0, 3599 do\n"
    "  local cx, cy, x, y, steps = point % 60 / 20 - 2, point // 60 / 30 - 1, 0.0, 0.0, 0\n"
    "  while steps < 100 and x * x + y * y < 4 do x, y, steps = x * x - y * y + cx, 2 * x * y + cy, steps + 1 end\n"
    "  sum = sum + steps\n"
    "end\n"
    "return sum + numbers[5000] + seen.w42\n";

void prepare(void) {}

uint32_t run(void) {
  lua_State* lua = luaL_newstate();
  luaL_requiref(lua, LUA_STRLIBNAME, luaopen_string, 1);
  luaL_requiref(lua, LUA_TABLIBNAME, luaopen_table, 1);
  require(luaL_dostring(lua, script) == LUA_OK);
  const uint32_t sum = (uint32_t)lua_tointeger(lua, -1);
  lua_close(lua);
  return sum;
}

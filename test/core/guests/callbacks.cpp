// Calls the host. It is in C++, to show that the guest header is too.
#include <stdexcept>
#include <string>
#include <utility>

#include <mayfly/guest.h>

MAYFLY_IMPORT(void, tick);
MAYFLY_IMPORT(std::int64_t, compute, int, double);
MAYFLY_IMPORT(const char*, look_up, const char*);
MAYFLY_IMPORT(mayfly_bytes, transform, mayfly_bytes, mayfly_buffer);

namespace {

std::int64_t relay(int number) { return compute(number, 0.5) + 1; }
MAYFLY_EXPORT(std::int64_t, relay, int);

int ticks = 0;
int tick_once() {
  tick();
  return ++ticks;
}
MAYFLY_EXPORT(int, tick_once);

const char* greet(const char* key) {
  static std::string greeting;
  try {
    throw std::runtime_error(look_up(key));
  } catch (const std::exception& name) {
    greeting = std::string("hello, ") + name.what();
  }
  return greeting.c_str();
}
MAYFLY_EXPORT(const char*, greet, const char*);

int intact_answers(int count) {
  int intact = 0;
  for (const char* previous = look_up("a"); count-- > 0;)
    intact += std::string(std::exchange(previous, look_up("a"))) == "Aa";
  return intact;
}
MAYFLY_EXPORT(int, intact_answers, int);

mayfly_bytes pass(mayfly_bytes in, mayfly_buffer out) { return transform(in, out); }
MAYFLY_EXPORT(mayfly_bytes, pass, mayfly_bytes, mayfly_buffer);

void pass_wild(std::uint64_t address, std::uint64_t size) {
  auto* data = reinterpret_cast<std::uint8_t*>(address);
  transform({data, size}, {data, size});
}
MAYFLY_EXPORT(void, pass_wild, std::uint64_t, std::uint64_t);

}  // namespace

int main() { mayfly_serve(); }

// Calls to annotated C functions.
#include <rapidcheck.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstring>
#include <ranges>
#include <thread>
#include <vector>

#include "functions.h"
#include "support/guests.h"

using Catch::Contains;
using mayfly::Counters;
using mayfly::test::rise_of;
using Bytes = std::vector<unsigned char>;

namespace {

/// Sets every member, over padding that holds `filler`.
void fill_padded(padded& value, int filler) {
  std::memset(&value, filler, sizeof value);
  value.letter = 'a';
  value.number = 21;
  value.low = 5;
  value.high = 9;
  for (auto& pair : value.pairs) {
    pair.small = 1;
    pair.large = 2;
  }
  std::memset(value.either.three, 3, sizeof value.either.three);
  const long double wide = 1.5L;
  std::memcpy(&value.wide, &wide, 10);
  value.flag = true;
}

}  // namespace

TEST_CASE("scalars and structs cross by value") {
  CHECK(sum_of_scalars(-1, -2, 3, 1L << 40, 0.5F, 0.25, true, 0.125L, 7) == (1L << 40) + 8.875);
  CHECK(turned({1, 2}).x == -2);
  padded value;
  fill_padded(value, 0xee);
  const padded twice = doubled(value);
  CHECK(twice.number == 42);
  CHECK(+twice.low == 5);
  CHECK(+twice.high == 18);
  CHECK(twice.pairs[2].large == 4);
  CHECK(twice.wide == 3);
}

TEST_CASE("padding shows the guest nothing of the host") {
  padded dirty;
  padded clean;
  fill_padded(dirty, 0xee);
  fill_padded(padded_global, 0xee);
  fill_padded(clean, 0);
  Bytes seen(3 * sizeof(padded));
  bytes_of(dirty, &dirty, seen.data());
  const auto* expected = reinterpret_cast<unsigned char*>(&clean);
  for (const auto* copy = seen.data(); copy != seen.data() + seen.size(); copy += sizeof clean)
    CHECK(Bytes(copy, copy + sizeof clean) == Bytes(expected, expected + sizeof clean));
}

TEST_CASE("a bool from the guest is 0 or 1") {
  std::array<bool, 2> flags{};
  spoil_bools(flags.data());
  CHECK(std::bit_cast<std::uint16_t>(flags) == 0x0101);
}

TEST_CASE("recursion and calls between annotated functions stay in one guest, for one exit") {
  for (int warm = 0; warm < 3; ++warm) CHECK(twice_fib(15) == 1220);
  CHECK(rise_of(&Counters::calls, [] { twice_fib(15); }) == 1);
  CHECK(rise_of(&Counters::exits, [] { twice_fib(15); }) == 1);
  CHECK(try_inside_guest() == 55);
}

TEST_CASE("a static function is isolated even through a pointer") {
  CHECK(call_static_through_pointer(4) == -4);
  CHECK(rise_of(&Counters::calls, [] { call_static_through_pointer(4); }) == 1);
}

TEST_CASE("an out buffer gets back what was used, and nothing after a failure") {
  const Bytes from = {1, 2, 3};
  Bytes to(5, 9);
  SECTION("used") {
    CHECK(transform(from.data(), 3, to.data(), 5, 4) == 4);
    CHECK(to == Bytes{2, 3, 4, 0, 9});
    return;
  }
  SECTION("negative") { CHECK(transform(from.data(), 3, to.data(), 5, -1) == -1); }
  SECTION("crashed") { CHECK(virtine_try(transform(from.data(), 3, to.data(), 5, -99)) == VIRTINE_FAULT); }
  SECTION("too long") {
    CHECK(virtine_try(transform(from.data(), 3, to.data(), 5, GENERATE(6L, LONG_MAX))) == VIRTINE_BAD_RESULT);
    CHECK_THAT(virtine_error_message(), Contains("for 'to', which may have at most 5"));
  }
  CHECK(to == Bytes(5, 9));
}

TEST_CASE("null pointers, empty buffers and large buffers work") {
  CHECK(transform(nullptr, 100, nullptr, 0, 100) == 100);
  CHECK(text_length(nullptr) == -1);
  CHECK(text_length("") == 0);
  CHECK(text_length(std::string(100000, 'x').c_str()) == 100000);

  Bytes large(200 << 20, 1);
  CHECK(transform(large.data(), 0, large.data(), 0, 0) == 0);
  transform(large.data(), std::ssize(large), large.data(), large.size(), std::ssize(large));
  CHECK(large.front() + large[large.size() / 2] + large.back() == 6);
}

TEST_CASE("an out buffer starts as zeros") {
  const std::size_t width = GENERATE(1, 1000);
  std::vector<char> pixels(ROUNDED_UP(width * 5 * channels), 7);
  for (int call = 0; call < 3; ++call) CHECK(count_nonzero(pixels.data(), width, 5) == 0);
  CHECK(pixels.front() == 1);
}

TEST_CASE("a negative or overflowing extent fails the call") {
  std::array<char, 8> pixels{};
  const unsigned char byte = 0;
  CHECK(virtine_try(transform(&byte, -1, nullptr, 0, 0)) == VIRTINE_BAD_ARGUMENT);
  CHECK_THAT(virtine_error_message(), Contains("transform failed: the extent of 'from' is negative"));
  CHECK(virtine_try(count_nonzero(pixels.data(), 1UL << 32, 1UL << 32)) == VIRTINE_BAD_ARGUMENT);  // wraps to 0 in C
  CHECK(virtine_try(count_nonzero(pixels.data(), SIZE_MAX, SIZE_MAX)) == VIRTINE_BAD_ARGUMENT);
  CHECK(virtine_try(count_nonzero(pixels.data(), 1 << 20, 1 << 20)) == VIRTINE_OUT_OF_MEMORY);
  CHECK(virtine_try(fill(pixels.data(), nullptr, nullptr, 0, 1)) == VIRTINE_BAD_ARGUMENT);
}

TEST_CASE("an extent may read what the guest wrote, and cannot be made to harm the host") {
  std::string text = "........";
  std::size_t length = 8;
  divisor by{5};
  SECTION("sound") {
    fill(text.data(), &length, &by, 6, 2);
    CHECK(text + std::to_string(length) + std::to_string(by.x) == "xxx.....62");
  }
  SECTION("unsound") {
    CHECK(virtine_try(fill(text.data(), &length, &by, 9, GENERATE(0, 1))) == VIRTINE_BAD_RESULT);
    CHECK(text + std::to_string(length) + std::to_string(by.x) == "........85");
  }
}

TEST_CASE("overlapping arguments behave as they do natively") {
  CHECK(rc::check([] {
    const int count = *rc::gen::inRange(1, 2000);
    const int gap = *rc::gen::inRange(-count, count + 1);
    std::vector<int> numbers(3 * static_cast<std::size_t>(count));
    std::ranges::generate(numbers, [next = 0]() mutable { return next++; });
    std::vector<int> expected = numbers;
    for (const int i : std::views::iota(count, 2 * count)) expected[i + gap] += expected[i];
    RC_ASSERT(distance(&numbers[count], numbers.data() + count + gap, count) == gap);
    RC_ASSERT(numbers == expected);
  }));
  const std::array numbers = {1, 2, 3};
  CHECK(sum_range(numbers.data(), numbers.data() + 3) == 6);
}

TEST_CASE("an argument that the guest would also reach as a global is refused") {
  CHECK(virtine_try(first_of_table(&shared_table[0])) == VIRTINE_BAD_ARGUMENT);
  CHECK_THAT(virtine_error_message(), Contains("'number' overlaps the global 'shared_table'"));
}

TEST_CASE("virtine_alloc hands over a copy, or nothing") {
  int unchanged = 0;
  int* numbers = &unchanged;
  int count = -5;
  CHECK(virtine_try(squares(allocate_well, 1001, &numbers, &count)) == VIRTINE_BAD_RESULT);
  CHECK(virtine_try(squares(allocate_wild, 4, &numbers, &count)) == VIRTINE_BAD_RESULT);
  CHECK(virtine_try(squares(allocate_then_crash, 4, &numbers, &count)) == VIRTINE_FAULT);
  CHECK((numbers == &unchanged && count == -5));

  squares(allocate_well, 4, &numbers, &count);
  CHECK(std::vector(numbers, numbers + count) == std::vector{0, 1, 4, 9});
  std::free(numbers);
  squares(allocate_nothing, 0, &numbers, &count);
  CHECK(numbers == nullptr);
}

TEST_CASE("globals have the host's values, and the guest's writes stay there") {
  for (const int value : {100, 200}) {
    shared_number = value;
    set_hidden_number(value / 10);
    CHECK(read_and_spoil_globals() == value + value / 10);
    CHECK(shared_number + hidden_number() == value + value / 10);
  }
  int on_other_thread = 0;
  std::thread([&] {
    set_thread_number(3);
    on_other_thread = read_and_spoil_globals();
  }).join();
  CHECK(on_other_thread == 223);
  CHECK(name_length(1) == 5);
}

TEST_CASE("the program's constructors do not run in a guest") {
  CHECK(constructor_runs() == 1);
  CHECK(guest_constructor_runs() == 0);
}

TEST_CASE("the functions of a config share kept state, until a call fails") {
  virtine_try(push(-1));
  stack_base = 100;
  push(1);
  stack_base = 200;
  push(2);
  CHECK(total() == 103);
  CHECK(virtine_try(push(-1)) == VIRTINE_FAULT);
  CHECK_THAT(virtine_error_message(), Contains("reset"));
  CHECK(total() == 200);
}

TEST_CASE("a guest that keeps state frees what it has handed over") {
  for (int call = 0; call < 40; ++call) {
    char* bytes = nullptr;
    CHECK(megabyte(&bytes) == 1 << 20);
    std::free(bytes);
  }
}

TEST_CASE(".init runs once, before the snapshot, and sees the host's globals") {
  seed = 7;
  CHECK(prepared_value() == 707);
  seed = 8;
  CHECK(prepared_value() == 708);
}

TEST_CASE("each failure has its status and its message, and the next call works") {
  const auto [mishap, status, text] = GENERATE(table<enum mishap, virtine_status, const char*>({
      {null_access, VIRTINE_FAULT, "failures.c:"},
      {endless_loop, VIRTINE_TIMEOUT, "300 ms"},
      {calls_exit, VIRTINE_EXITED, "3"},
      {opens_file, VIRTINE_DENIED, "read:"},
      {large_frame, VIRTINE_FAULT, "stack overflow"},
      {exhausts_heap, VIRTINE_OUT_OF_MEMORY, "8 MiB"},
  }));
  int value = -1;
  CHECK(virtine_try(value = misbehave(mishap)) == status);
  CHECK(value == -1);
  CHECK(virtine_last_status() == status);
  CHECK_THAT(virtine_error_message(), Contains("misbehave failed") && Contains(text));
  CHECK(misbehave(no_mishap) == 42);
  CHECK(virtine_last_status() == VIRTINE_OK);
}

TEST_CASE("virtine_on_error gives its value") {
  CHECK(divide(1, 0) == -channels);
  CHECK(virtine_last_status() == VIRTINE_FAULT);
  CHECK(divide(6, 2) == 3);
}

TEST_CASE("virtine_try in C nests, keeps what was done, and abandons the rest") {
  const auto outcome = [](attempt made) {
    return std::vector<int>{made.outer, made.inner, made.first, made.second, made.third};
  };
  CHECK(outcome(try_in_c(calls_exit, no_mishap)) == std::vector<int>{VIRTINE_OK, VIRTINE_EXITED, 55, -1, 42});
  CHECK(outcome(try_in_c(no_mishap, null_access)) == std::vector<int>{VIRTINE_FAULT, VIRTINE_OK, 55, 42, -1});
  CHECK(status_in_constructor == VIRTINE_EXITED);
}

TEST_CASE("a failure goes to the nearest handler, whichever language that is in") {
  static int steps = 0;
  struct Step {
    ~Step() { ++steps; }
  };
  CHECK_THROWS_AS(misbehave(null_access), virtine_error);
  CHECK(try_callback_in_c([] {
          const Step step;
          misbehave(null_access);
        }) == VIRTINE_FAULT);
  CHECK(try_callback_in_c([] { steps += virtine_try(misbehave(null_access)) == VIRTINE_FAULT; }) == VIRTINE_OK);
  CHECK(std::exchange(steps, 0) == 2);
}

TEST_CASE("a guest's rights are those of its annotations") {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  CHECK(write_to(ends[1], "hello") == 5);
  CHECK(write_to(-1, "hello") == -1);
  std::string text(5, ' ');
  CHECK(read(ends[0], text.data(), text.size()) == 5);
  CHECK(text == "hello");
  for (const int end : ends) CHECK(close(end) == 0);
  CHECK(virtine_try(write_to(ends[1], "hello")) == VIRTINE_BAD_ARGUMENT);

  CHECK(std::cmp_equal(size_of_file(__FILE__), std::filesystem::file_size(__FILE__)));
  misbehave(prints);
  CHECK(std::string(virtine_output()) == "no newline");
  CHECK(text_length(virtine_output()) == 10);
}

TEST_CASE("threads call at once, each with its own status") {
  std::atomic<int> right = 0;
  {
    std::vector<std::jthread> threads(4);
    for (int index = 0; index < 4; ++index)
      threads[index] = std::jthread([&right, divisor = index % 2] {
        for (int call = 0; call < 20; ++call)
          right += divide(7, divisor) == (divisor ? 7 : -channels) &&
                   virtine_last_status() == (divisor ? VIRTINE_OK : VIRTINE_FAULT) && fib(10) == 55;
      });
  }
  CHECK(right == 80);
}

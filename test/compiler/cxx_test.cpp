// Annotated C++ functions.
#include <algorithm>
#include <iostream>
#include <map>
#include <numeric>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <virtine.h>
#include <catch2/catch.hpp>

using Catch::Contains;

namespace {

virtine std::string joined(std::string first, const std::string& second, std::string_view third) {
  return first.append(second).append(third);
}

virtine std::vector<double> scaled(std::span<const int> from, std::span<int, 2> ends, double factor) {
  if (from.empty()) throw std::invalid_argument("nothing to scale");
  ends[0] += from.front();
  ends[1] += from.back();
  std::vector<double> result(from.size());
  std::ranges::transform(from, result.begin(), [&](int number) { return number * factor; });
  return result;
}

virtine void append(std::vector<int>& to, const std::vector<int>& more) {
  to.insert(to.end(), more.begin(), more.end());
  if (to.size() > 5) std::abort();
}

// A derived class keeps its first member in this one's padding.
class Base {
 public:
  long wide = 0;
  char narrow = 0;
};

struct Derived : Base {
  char own = 'x';
};

virtine void bump(Base& base, const int& by) { base.wide += by; }

// Nothing else has instantiated the parameter's type.
virtine bool is_null(virtine_in(1) const std::array<short, 7>* numbers) { return !numbers; }

namespace units {
[[maybe_unused]] constexpr std::size_t copies = 2;

struct Converter {
  virtine static int parse(std::string_view text, virtine_out(text.size() * copies) char* echo) {
    text.copy(echo, text.size());
    try {
      return std::stoi(std::string(text));
    } catch (const std::invalid_argument&) {
      std::cout << "not a number: " << text;
      return -1;
    }
  }
};
}  // namespace units

// NOLINTNEXTLINE(bugprone-throwing-static-initialization): its constructor is the point
virtine_private const std::map<std::string, int> ranks = {{"one", 1}, {"two", 2}};

virtine int rank(const std::string& name) {
  virtine_private static const std::string prefix = "t";
  return ranks.at(prefix + name);
}

virtine int rank(int divisor) { return 6 / divisor; }

}  // namespace

TEST_CASE("strings, vectors and spans cross") {
  CHECK(joined("a", std::string(5000, 'b'), std::string_view("c\0d", 3)) ==
        "a" + std::string(5000, 'b') + std::string("c\0d", 3));
  CHECK(joined({}, {}, {}).empty());
  std::array ends = {10, 20};
  CHECK(scaled(std::vector{1, 2, 3}, ends, 0.5) == std::vector{0.5, 1.0, 1.5});
  CHECK(ends == std::array{11, 23});
  CHECK(is_null(nullptr));
}

TEST_CASE("a container passed by reference is replaced, but only by a call that succeeds") {
  std::vector<int> numbers;
  append(numbers, {1, 2, 3});
  CHECK(virtine_try(append(numbers, {4, 5, 6})) == VIRTINE_FAULT);
  CHECK(virtine_try(append(numbers, numbers)) == VIRTINE_BAD_ARGUMENT);
  CHECK(numbers == std::vector{1, 2, 3});
}

TEST_CASE("a reference is copied back without touching its padding") {
  Derived derived;
  bump(derived, 5);
  CHECK(derived.wide == 5);
  CHECK(derived.own == 'x');
}

TEST_CASE("exceptions and streams work inside a guest") {
  std::array<char, 8> echo{};
  CHECK(units::Converter::parse("12", echo.data()) == 12);
  CHECK(units::Converter::parse("ab", echo.data()) == -1);
  CHECK(std::string(echo.data()) == "ab");
  CHECK(std::string(virtine_output()) == "not a number: ab");
}

TEST_CASE("an exception that leaves the function fails the call, with its text") {
  std::array ends = {0, 0};
  CHECK_THROWS_WITH(scaled({}, ends, 1), Contains("nothing to scale"));
}

TEST_CASE("a guest constructs its own globals") { CHECK(rank("wo") == 2); }

TEST_CASE("a failure throws, even from a function whose body cannot") {
  CHECK(rank(2) == 3);
  CHECK_THROWS_AS(rank(0), virtine_error);
}

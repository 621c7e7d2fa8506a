#include <iostream>

#include <mayfly/mayfly.hpp>

int main(int, char** argv) try {
  std::cout << mayfly::Image::load(argv[1]).value().start().value().call<int>("twice", 21).value() << '\n';
} catch (const std::exception&) {
  return 1;
}

// choose GUEST [kvm|process]... requires each backend in turn, then starts the guest and names the backend.
#include <iostream>
#include <span>
#include <string_view>

#include <mayfly/mayfly.hpp>

using namespace mayfly;

namespace {

int report(const Error& error) {
  std::cout << (error.status == Status::unavailable ? "unavailable: " : "failed: ") << error.message << '\n';
  return 1;
}

}  // namespace

int main(int argc, char** argv) try {
  for (const std::string_view name : std::span(argv + 2, argv + argc))
    if (const auto required = require_backend(name == "kvm" ? Backend::kvm : Backend::process); !required)
      return report(required.error());
  if (const auto snapshot = Image::load(argv[1]).value().start(); !snapshot) return report(snapshot.error());
  const BackendChoice choice = backend().value();
  std::cout << (choice.backend == Backend::kvm ? "kvm: " : "process: ") << choice.summary << '\n';
} catch (const std::exception& error) {
  std::cout << error.what() << '\n';
  return 2;
}

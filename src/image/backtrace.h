#pragma once

#include <optional>
#include <vector>

#include <mayfly/error.hpp>

#include "image/image.h"
#include "vm/machine.h"

namespace mayfly::core {

/// The code and the stack of whatever was running.
class Scene {
 public:
  struct Code {
    const Image* image;
    std::uint64_t address_in_file;
  };

  virtual std::optional<Code> code_at(GuestAddress address) const = 0;
  /// Throws BadAddress if it is not there.
  virtual std::uint64_t word_at(GuestAddress address) const = 0;

 protected:
  ~Scene() = default;
};

/// The calls in progress, innermost first, as far as the images' tables and the stack allow.
std::vector<Frame> backtrace(const Scene& scene, Registers registers);

}  // namespace mayfly::core

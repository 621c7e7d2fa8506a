// The plugin includes this too, so it stands alone.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include <mayfly/stub.h>

namespace mayfly::core {

/// Calls `visit(offset, keep)` for each byte of the holes in `count` consecutive elements.
template <class Visit>
void for_each_hole(const mayfly_layout& element, std::size_t count, Visit visit) {
  for (const mayfly_hole& hole : std::span(element.holes, element.hole_count))
    for (std::uint64_t repeat = 0; repeat < hole.repeat; ++repeat)
      for (std::uint64_t byte = 0; byte < hole.length; ++byte)
        for (std::size_t index = 0; index < count; ++index)
          visit(index * element.size + hole.offset + repeat * hole.stride + byte, static_cast<std::byte>(hole.keep));
}

}  // namespace mayfly::core

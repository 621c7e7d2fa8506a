#pragma once

#include <mayfly/stub.h>

namespace mayfly::core {

/// No real extent, nor any step towards one, reaches this. It stands for all that overflowed or had no value.
inline constexpr mayfly_extent spoiled_extent = mayfly_extent{1} << 100;

}  // namespace mayfly::core

#pragma once

namespace mayfly {

/// What a guest may do beyond its own memory, clocks and random bytes. By default, nothing.
class Policy {};

}  // namespace mayfly

#pragma once

namespace mayfly::translator {

constexpr int progress_descriptor = 3;

/// From here on the process can compute, read its input and write its outputs, and nothing else.
void confine();

}  // namespace mayfly::translator

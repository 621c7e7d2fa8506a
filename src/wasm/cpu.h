#pragma once

#include <string>
#include <string_view>

namespace mayfly::core::wasm {

/// Fails with Status::bad_image, and names those that this CPU lacks. They have LLVM's names, with commas between.
/// One that this library does not know counts as lacking.
void require_cpu_features(std::string_view features);

/// Differs between CPUs for which the compiler's "native" means different code.
std::string cpu_identity();

}  // namespace mayfly::core::wasm

#pragma once

#include <string>

#include "linker/image.h"

namespace mayfly::compiler {

/// An object file that embeds the images, and defines the mayfly_link of each of their functions.
std::string make_host_object(llvm::LLVMContext& context, llvm::ArrayRef<BuiltImage> images);

}  // namespace mayfly::compiler

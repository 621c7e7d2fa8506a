#pragma once

#include <mayfly/options.hpp>

#include "image/image.h"
#include "memory/address_space.h"
#include "memory/pager.h"

namespace mayfly::core {

struct LoadedImage {
  SavedMemory memory;
  Mappings mappings;
};

/// Lays an image out as Linux's execve would: its segments, the vDSO, and a stack with arguments and environment.
LoadedImage load(const Image& image, const Options& options);

}  // namespace mayfly::core

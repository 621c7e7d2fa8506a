#pragma once

#include <array>
#include <utility>

#include "base/descriptor.h"
#include "process.h"

namespace mayfly::core::process {

/// Connected, and keeping the bounds of messages.
std::pair<Descriptor, Descriptor> socket_pair();

/// Asks for a guest's process, which answers on its channel. Starts the supervisor if this process has none.
void request_process(const std::array<int, MAYFLY_REQUEST_DESCRIPTORS>& descriptors);

}  // namespace mayfly::core::process

// The words for a call that failed.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include <mayfly/error.hpp>
#include <mayfly/options.hpp>

#include "call/deadline.h"
#include "vm/machine.h"

namespace mayfly::core {

/// What an exception means to the programmer.
Error diagnose(const Exit& exception, const Registers& registers, const Limits& limits);
Error protocol_fault(std::string message);
std::string timeout_message(const Deadline& deadline);

/// For a guest that was refused memory during the call. If it then crashed or gave up, that is the real cause.
void blame_memory_limit(Error& error, const Limits& limits);

std::string frame_text(const Frame& frame);
/// These two continue a message, or are empty.
std::string place_text(std::span<const Frame> backtrace);
std::string output_text(std::string_view output);

}  // namespace mayfly::core

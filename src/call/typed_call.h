// Calls whose values are typed by a record: into a guest's exports, and out to the host's functions.
#pragma once

#include <span>

#include <mayfly/value.hpp>

#include "call/call.h"

namespace mayfly::core {

/// Fails with Status::bad_argument unless `function` gives this result and can take these arguments.
void check_signature(const Record& function, mayfly_type result, std::span<const detail::Argument> arguments);

/// Buffers change only if the call succeeds.
detail::Value call_guest(Call& call, const Record& function, std::span<const detail::Argument> arguments);

/// Runs a host function on copies of the values in the guest's frame, and puts the result there.
void call_host(Call& call, const Program::Import& import, GuestAddress frame);

}  // namespace mayfly::core

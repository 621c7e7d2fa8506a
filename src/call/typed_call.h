// Calls whose values are typed by a record: into a guest's exports, and out to the host's functions.
#pragma once

#include <span>

#include <mayfly/value.hpp>

#include "call/call.h"

namespace mayfly::core {

/// Fails with Status::bad_argument unless `function` gives this result and can take these arguments.
void check_signature(const Record& function, mayfly_type result, std::span<const detail::Argument> arguments);

/// A scalar in the low bits of a word, and back.
std::uint64_t to_word(mayfly_type type, const detail::Value& value);
detail::Value from_word(mayfly_type type, std::uint64_t word);

/// Buffers change only if the call succeeds.
detail::Value call_guest(Call& call, const Record& function, std::span<const detail::Argument> arguments);

/// Fails with Status::host_error if the function throws.
detail::Value run_host_function(const HostFunction& function, std::string_view name, const Caller& caller,
                                std::span<detail::Value> arguments);

/// Runs a host function on copies of the values in the guest's frame, and puts the result there.
void call_host(Call& call, const Program::Import& import, GuestAddress frame);

}  // namespace mayfly::core

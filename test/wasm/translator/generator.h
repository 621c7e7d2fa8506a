#pragma once

#include <string>

namespace mayfly::test {

/// The text of a random module that uses one proposal. Each export takes nothing, and returns a hash or traps.
/// They come in pairs, of which the second hashes the state that the first left.
std::string generate_module(unsigned seed, const std::string& proposal, int pairs);

}  // namespace mayfly::test

// Values as wast2json writes them: a type, and the bits of each lane in decimal.
#pragma once

#include <mayfly/wasm.hpp>

#include "script.h"

namespace mayfly::test::spec {

wasm::Value value_from(const Json& given);
/// What is expected may also be a class of NaNs.
bool matches(const wasm::Value& value, const Json& expected);

}  // namespace mayfly::test::spec

#pragma once

#include "wasm/shape.h"
#include "wasm/tenant_memory.h"

namespace mayfly::core::wasm {

/// Adds an instance of `module` to a tenant, with its imports resolved and its memories and tables made, ready for the
/// module's own `initialize`. An import that is missing or mistyped fails as Status::bad_argument, and changes nothing.
void add_instance(const std::shared_ptr<const Module>& module, const Setting& setting, Shape& shape,
                  TenantMemory& memory);

}  // namespace mayfly::core::wasm

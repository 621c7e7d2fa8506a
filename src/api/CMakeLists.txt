target_sources(mayfly_objects PRIVATE mayfly.cpp wasm_module.cpp
  wasm_tenant.cpp)

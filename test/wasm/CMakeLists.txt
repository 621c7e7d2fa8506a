find_program(MAYFLY_WAT2WASM wat2wasm REQUIRED)

mayfly_add_tests(wasm_module cache_test.cpp compiled_module_test.cpp compiling_test.cpp slot_layout_test.cpp workshop.cpp)
target_compile_definitions(wasm_module_tests PRIVATE
  MAYFLY_WAT2WASM="${MAYFLY_WAT2WASM}" MAYFLY_WASM_COMPILER="$<TARGET_FILE:mayfly-wasm>")
add_dependencies(wasm_module_tests mayfly-wasm)

add_subdirectory(spec)
add_subdirectory(tenants)
add_subdirectory(translator)

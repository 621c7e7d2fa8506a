find_package(wabt REQUIRED)
find_program(MAYFLY_WASM_INTERP wasm-interp REQUIRED)

mayfly_add_tests(wasm_translator code_test.cpp differential_test.cpp generator.cpp refusals_test.cpp tools.cpp)
set_target_properties(wasm_translator_tests PROPERTIES UNITY_BUILD ON)
set_target_properties(wasm_translator_tests PROPERTIES
  UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
target_compile_definitions(wasm_translator_tests PRIVATE
  MAYFLY_WASM_COMPILER="$<TARGET_FILE:mayfly-wasm>" MAYFLY_SPEC_RUNNER="$<TARGET_FILE:spec_runner>"
  MAYFLY_WAT2WASM="${MAYFLY_WAT2WASM}" MAYFLY_WASM_INTERP="${MAYFLY_WASM_INTERP}"
  MAYFLY_OBJDUMP="${MAYFLY_LLVM_BIN}/llvm-objdump")
add_dependencies(wasm_translator_tests mayfly-wasm spec_runner)

# As in the specification's tests, a script's folder names the proposal that it needs.
mayfly_test_on_each_backend(wasm_translator_scripts spec_runner ${CMAKE_CURRENT_SOURCE_DIR})
mayfly_label(once wasm_translator:kvm wasm_translator:process)

set(MAYFLY_WASM_SPEC "" CACHE PATH "A folder of WebAssembly's test scripts, with each proposal's in a folder of its name")
find_package(nlohmann_json REQUIRED)
find_program(MAYFLY_WAST2JSON wast2json REQUIRED)

add_executable(spec_runner main.cpp run.cpp script.cpp values.cpp)
# As one unit, since most of the time goes on nlohmann-json.
set_target_properties(spec_runner PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test UNITY_BUILD ON
  UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
target_compile_options(spec_runner PRIVATE -O1)
target_include_directories(spec_runner PRIVATE ../..)
target_compile_definitions(spec_runner PRIVATE MAYFLY_BUILD_DIR="${PROJECT_BINARY_DIR}"
  MAYFLY_WAST2JSON="${MAYFLY_WAST2JSON}" MAYFLY_SPEC_RUNNER_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(spec_runner PRIVATE mayfly_internal nlohmann_json::nlohmann_json)
add_dependencies(spec_runner mayfly-wasm)

set(verdicts true false)
set(counts "15 passed, 0 failed, 1 skipped" "0 passed, 17 failed, 0 skipped")
foreach(verdict count IN ZIP_LISTS verdicts counts)
  mayfly_test_on_each_backend(spec_runner_${verdict} spec_runner ${CMAKE_CURRENT_SOURCE_DIR}/scripts/${verdict}.wast)
  set_tests_properties(spec_runner_${verdict}:kvm spec_runner_${verdict}:process PROPERTIES
    PASS_REGULAR_EXPRESSION "in all: 1 scripts, ${count}")
endforeach()

if(MAYFLY_WASM_SPEC)
  # The first also fills the cache for the others.
  add_test(NAME wasm_spec_refusals COMMAND spec_runner --only-refusals ${MAYFLY_WASM_SPEC})
  mayfly_test_on_each_backend(wasm_spec spec_runner --only-execution ${MAYFLY_WASM_SPEC})
  set_tests_properties(wasm_spec_refusals PROPERTIES TIMEOUT 900 COST 1000)
  set_tests_properties(wasm_spec:kvm wasm_spec:process PROPERTIES DEPENDS wasm_spec_refusals)
  mayfly_label(once wasm_spec_refusals wasm_spec:kvm wasm_spec:process)
endif()

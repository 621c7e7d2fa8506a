find_package(Catch2 2 REQUIRED)
find_package(rapidcheck REQUIRED)

add_library(mayfly_test_support STATIC support/main.cpp)
target_include_directories(mayfly_test_support PUBLIC .)
target_compile_definitions(mayfly_test_support PUBLIC
  MAYFLY_BUILD_DIR="${PROJECT_BINARY_DIR}" MAYFLY_SANITIZE="${MAYFLY_SANITIZE}")
target_compile_options(mayfly_test_support PRIVATE -O0)
target_link_libraries(mayfly_test_support PUBLIC mayfly_internal Catch2::Catch2 rapidcheck)

# mayfly_test_on(BACKEND NAME COMMAND...) adds the test NAME:BACKEND, labelled with its backend.
function(mayfly_test_on backend name)
  add_test(NAME ${name}:${backend} COMMAND ${ARGN})
  set_tests_properties(${name}:${backend} PROPERTIES
    ENVIRONMENT "MAYFLY_BACKEND=${backend};RC_PARAMS=seed=1" LABELS ${backend} TIMEOUT 600)
endfunction()

function(mayfly_test_on_each_backend name)
  mayfly_test_on(kvm ${name} ${ARGN})
  mayfly_test_on(process ${name} ${ARGN})
endfunction()

# mayfly_label(LABEL TEST...) chooses lanes. `qemu` tests also run on an emulated machine; `once` tests run in no other
# lane than scripts/test.
function(mayfly_label label)
  set_property(TEST ${ARGN} APPEND PROPERTY LABELS ${label})
endfunction()

# mayfly_add_tests(NAME SOURCE...) builds the Catch2 program test/NAME_tests, which can reach the library's insides.
function(mayfly_add_tests name)
  add_executable(${name}_tests ${ARGN})
  set_target_properties(${name}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test)
  target_link_libraries(${name}_tests PRIVATE mayfly_test_support)
  target_compile_options(${name}_tests PRIVATE -O0)  # Catch2's macros take long to optimise
  mayfly_test_on_each_backend(${name} ${name}_tests)
endfunction()

add_subdirectory(core)
add_subdirectory(syscall)
add_subdirectory(backend)
add_subdirectory(cli)
add_subdirectory(server)
if(MAYFLY_COMPILER)
  add_subdirectory(compiler)
  add_subdirectory(wasm)
  add_subdirectory(quickstart)
endif()
if(NOT MAYFLY_SANITIZE)
  add_subdirectory(install)
endif()

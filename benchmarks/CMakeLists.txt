find_package(benchmark REQUIRED)

add_library(mayfly_benchmark_support STATIC support/compare.cpp)
target_include_directories(mayfly_benchmark_support PUBLIC .)
target_compile_definitions(mayfly_benchmark_support PUBLIC MAYFLY_BUILD_DIR="${PROJECT_BINARY_DIR}")
target_link_libraries(mayfly_benchmark_support PUBLIC mayfly_internal benchmark::benchmark_main)

# mayfly_add_benchmark(NAME SOURCE...) builds the Google Benchmark program benchmarks/NAME_benchmark.
function(mayfly_add_benchmark name)
  add_executable(${name}_benchmark ${ARGN})
  set_target_properties(${name}_benchmark PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/benchmarks)
  target_link_libraries(${name}_benchmark PRIVATE mayfly_benchmark_support)
endfunction()

mayfly_add_guest(workload guests/workload.c)
mayfly_add_guest(workload_16_mib guests/workload.c)
target_compile_definitions(guest_workload_16_mib PRIVATE BALLAST_BYTES=0x1000000)
mayfly_add_benchmark(library library.cpp)
add_dependencies(library_benchmark guest_workload guest_workload_16_mib)

mayfly_add_guest(syscall_steps guests/syscall_steps.cpp)
mayfly_add_benchmark(syscalls syscalls.cpp)
add_dependencies(syscalls_benchmark guest_syscall_steps)
if(MAYFLY_COMPILER)
  add_subdirectory(annotated)
  add_subdirectory(wasm)
endif()

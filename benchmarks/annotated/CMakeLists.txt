# The host links zlib statically, as the guest does, so that both run the same code.
set(examples ${PROJECT_SOURCE_DIR}/examples)
mayfly_add_annotated(annotated_benchmark OUTPUT ${PROJECT_BINARY_DIR}/benchmarks/annotated_benchmark
  SOURCES calls.cpp workloads.c ${examples}/aes/encrypt.c ${examples}/http/serve.c OPTIONS -I${examples}
  LIBRARIES mayfly_benchmark_support -lbenchmark_main -lbenchmark -l:libz.a -lcrypto)

mayfly_add_benchmark(build_time build_time.cpp)
target_compile_definitions(build_time_benchmark PRIVATE
  MAYFLY_SOURCE_DIR="${PROJECT_SOURCE_DIR}" MAYFLY_CLANG="${MAYFLY_LLVM_BIN}/clang")
add_dependencies(build_time_benchmark mayfly_compiler)

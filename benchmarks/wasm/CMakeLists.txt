mayfly_add_benchmark(wasm main.cpp wasmtime.cpp)
add_dependencies(wasm_benchmark mayfly-wasm)

# `prepare` builds the programs. This target only tells clang-tidy how to read them, with Debian's headers.
file(GLOB programs CONFIGURE_DEPENDS programs/*.c)
add_library(wasm_benchmark_programs OBJECT EXCLUDE_FROM_ALL ${programs})
set_target_properties(wasm_benchmark_programs PROPERTIES C_STANDARD 17)
target_include_directories(wasm_benchmark_programs SYSTEM PRIVATE /usr/include/lua5.4)
target_compile_options(wasm_benchmark_programs PRIVATE -Wno-c23-extensions)

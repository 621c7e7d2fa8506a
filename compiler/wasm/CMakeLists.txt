find_package(wabt REQUIRED)
pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET libseccomp>=2.5)

# Each group reads LLVM's headers once.
set(reading decode.cpp layout.cpp linker.cpp main.cpp manifest.cpp partition.cpp refusal.cpp survey.cpp
  target.cpp workers.cpp)
set(emitting builder.cpp calls.cpp exceptions.cpp function.cpp glue.cpp lowering.cpp memories.cpp numeric.cpp
  operands.cpp segue.cpp simd.cpp tables.cpp)
add_executable(mayfly-wasm ${reading} ${emitting} backend.cpp confine.cpp)
set_source_files_properties(${reading} PROPERTIES UNITY_GROUP reading)
set_source_files_properties(${emitting} PROPERTIES UNITY_GROUP emitting)
set_target_properties(mayfly-wasm PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${parts_built} UNITY_BUILD ON UNITY_BUILD_MODE GROUP SKIP_BUILD_RPATH ON)

# It runs once for each module, and with the shared LLVM it would take several times as long to start.
execute_process(COMMAND ${MAYFLY_LLVM_CONFIG} --link-static --libfiles passes x86codegen x86asmparser
  OUTPUT_VARIABLE llvm_archives OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
separate_arguments(llvm_archives)
target_link_libraries(mayfly-wasm PRIVATE
  mayfly_compiler_settings wabt::wabt PkgConfig::libseccomp ${llvm_archives} z zstd)
target_link_options(mayfly-wasm PRIVATE
  -B${llvm_bin} -fuse-ld=lld -no-pie -static-libstdc++ -static-libgcc LINKER:--gc-sections,--as-needed,--build-id=sha1
  ${CMAKE_CURRENT_SOURCE_DIR}/build_id.ld)
target_compile_definitions(mayfly-wasm PRIVATE MAYFLY_VERSION="${PROJECT_VERSION}")

set_target_properties(mayfly-wasm PROPERTIES
  UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")
install(TARGETS mayfly-wasm DESTINATION ${parts})

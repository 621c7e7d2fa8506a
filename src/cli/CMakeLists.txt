find_package(CLI11 REQUIRED)

add_executable(mayfly_cli doctor.cpp compile.cpp invoke.cpp main.cpp run.cpp run_report.cpp wasm_file.cpp wasm_values.cpp)
set_target_properties(mayfly_cli PROPERTIES OUTPUT_NAME mayfly)
target_compile_definitions(mayfly_cli PRIVATE MAYFLY_VERSION="${PROJECT_VERSION}")
target_link_libraries(mayfly_cli PRIVATE mayfly_internal CLI11::CLI11)
install(TARGETS mayfly_cli)

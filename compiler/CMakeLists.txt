find_program(MAYFLY_LLVM_CONFIG llvm-config-22 REQUIRED)
foreach(folder bin include lib)
  execute_process(COMMAND ${MAYFLY_LLVM_CONFIG} --${folder}dir OUTPUT_VARIABLE llvm_${folder}
    OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
endforeach()

set(MAYFLY_LLVM_BIN ${llvm_bin} PARENT_SCOPE)

# All that only mayfly-cc uses lies in one folder, which the programs find by its place relative to their own.
set(parts ${CMAKE_INSTALL_LIBDIR}/mayfly)
set(parts_built ${PROJECT_BINARY_DIR}/${parts})
cmake_path(RELATIVE_PATH parts BASE_DIRECTORY ${CMAKE_INSTALL_BINDIR} OUTPUT_VARIABLE bin_to_parts)

# These are never sanitized: clang loads the plugin, and LLVM's containers change their layout under ASan.
add_library(mayfly_compiler_settings INTERFACE)
target_include_directories(mayfly_compiler_settings SYSTEM INTERFACE ${llvm_include})
target_include_directories(mayfly_compiler_settings INTERFACE
  . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/guest/abi)
target_compile_definitions(mayfly_compiler_settings INTERFACE NDEBUG MAYFLY_LLVM_BIN="${llvm_bin}")
target_compile_options(mayfly_compiler_settings INTERFACE ${MAYFLY_WARNINGS} -O1 -fvisibility=hidden)
target_link_directories(mayfly_compiler_settings INTERFACE ${llvm_lib})

add_library(mayfly_compiler_common OBJECT common/uses.cpp)
target_link_libraries(mayfly_compiler_common PUBLIC mayfly_compiler_settings)

# Reading the headers of clang and LLVM takes most of the time, so each program reads them as few times as it can.
set(frontend plugin/extent.cpp plugin/frontend.cpp plugin/layout.cpp plugin/signature.cpp plugin/source.cpp plugin/stub.cpp)
add_library(mayfly_plugin MODULE ${frontend} plugin/pass.cpp)
set_source_files_properties(${frontend} PROPERTIES UNITY_GROUP frontend)
target_link_libraries(mayfly_plugin PRIVATE mayfly_compiler_common)
set_target_properties(mayfly_plugin PROPERTIES
  PREFIX "" OUTPUT_NAME plugin LIBRARY_OUTPUT_DIRECTORY ${parts_built} UNITY_BUILD ON UNITY_BUILD_MODE GROUP)

add_executable(mayfly-ld linker/backend.cpp linker/command.cpp linker/globals.cpp linker/guest_module.cpp
  linker/host_link.cpp linker/host_object.cpp linker/image.cpp linker/input.cpp linker/libraries.cpp linker/main.cpp
  linker/plan.cpp linker/reach.cpp linker/support.cpp linker/units.cpp)
target_link_libraries(mayfly-ld PRIVATE mayfly_compiler_common LLVM-22)
set_target_properties(mayfly-ld PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${parts_built} INSTALL_RPATH ${llvm_lib} UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

set_target_properties(mayfly_plugin mayfly-ld PROPERTIES
  UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE(bugprone-suspicious-include)")

# What mayfly-ld links into every image.
set(native ${PROJECT_SOURCE_DIR}/guest/native)
add_library(mayfly_guest_start STATIC ${native}/start_bare.c ${native}/start_hosted.c ${native}/status.c)
target_include_directories(mayfly_guest_start PRIVATE
  ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/guest ${PROJECT_SOURCE_DIR}/guest/abi)
target_compile_options(mayfly_guest_start PRIVATE
  ${MAYFLY_WARNINGS} -O2 -g0 -fno-stack-protector -fno-sanitize=all -fno-lto)
set_target_properties(mayfly_guest_start PROPERTIES OUTPUT_NAME guest ARCHIVE_OUTPUT_DIRECTORY ${parts_built})

# The drivers run before every compilation, so they load no shared LLVM.
set(drivers mayfly-cc mayfly-c++)
set(clangs clang clang++)
foreach(driver clang IN ZIP_LISTS drivers clangs)
  add_executable(${driver} driver/main.cpp)
  target_compile_definitions(${driver} PRIVATE MAYFLY_CLANG="${clang}" MAYFLY_BIN_TO_PARTS="${bin_to_parts}")
  target_link_libraries(${driver} PRIVATE mayfly_compiler_settings LLVMSupport LLVMDemangle)
  target_link_options(${driver} PRIVATE LINKER:--gc-sections)
  set_target_properties(${driver} PROPERTIES SKIP_BUILD_RPATH ON)
endforeach()

# mayfly-cc puts this folder on the include path. The prefix's own would bring along whatever else is installed there.
file(GLOB headers CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/include/mayfly/* ${PROJECT_SOURCE_DIR}/guest/abi/mayfly/abi.h)
file(MAKE_DIRECTORY ${parts_built}/include/mayfly)
foreach(header IN LISTS headers)
  cmake_path(GET header FILENAME name)
  file(CREATE_LINK ${header} ${parts_built}/include/mayfly/${name} SYMBOLIC)
endforeach()
file(CREATE_LINK ${PROJECT_SOURCE_DIR}/include/virtine.h ${parts_built}/include/virtine.h SYMBOLIC)

install(TARGETS ${drivers})
install(TARGETS mayfly_plugin mayfly-ld mayfly_guest_start DESTINATION ${parts})
install(FILES ${headers} DESTINATION ${parts}/include/mayfly)
install(FILES ${PROJECT_SOURCE_DIR}/include/virtine.h DESTINATION ${parts}/include)

# All that is needed to use mayfly-cc from the build tree.
add_custom_target(mayfly_compiler)
add_dependencies(mayfly_compiler ${drivers} mayfly_plugin mayfly-ld mayfly_guest_start mayfly_static mayfly_shared)

add_subdirectory(wasm)

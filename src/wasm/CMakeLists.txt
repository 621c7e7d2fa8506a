target_sources(mayfly_objects PRIVATE cache.cpp compiler.cpp cpu.cpp module.cpp slot_layout.cpp
  group.cpp guest.cpp linker.cpp range_allocator.cpp shared_pages.cpp snapshot.cpp tenant.cpp tenant_call.cpp
  tenant_memory.cpp values.cpp)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE bin_to_lib)
set_source_files_properties(compiler.cpp TARGET_DIRECTORY mayfly_objects PROPERTIES
  COMPILE_DEFINITIONS "MAYFLY_VERSION=\"${PROJECT_VERSION}\";MAYFLY_BIN_TO_PARTS=\"${bin_to_lib}/mayfly\"")

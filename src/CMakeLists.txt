# Compiled once, for both the static and the shared library. Each folder adds its own sources.
add_library(mayfly_objects OBJECT)
set_target_properties(mayfly_objects PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(mayfly_objects PUBLIC . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/guest/abi)
target_link_libraries(mayfly_objects PUBLIC mayfly_host_settings Threads::Threads)

add_subdirectory(base)

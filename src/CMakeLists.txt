# Compiled once, for both the static and the shared library. Each folder adds its own sources.
add_library(mayfly_objects OBJECT)
set_target_properties(mayfly_objects PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(mayfly_objects PUBLIC . ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/guest/abi)
target_link_libraries(mayfly_objects PUBLIC mayfly_host_settings Threads::Threads)
if(MAYFLY_SANITIZE)
  target_compile_options(mayfly_objects PRIVATE -O1)  # more takes long, and finds no more
endif()

add_subdirectory(base)
add_subdirectory(vm)
add_subdirectory(memory)
add_subdirectory(image)
add_subdirectory(syscall)
add_subdirectory(call)
add_subdirectory(wasm)
add_subdirectory(api)
add_subdirectory(annotation)

# These stay apart: text.cpp configures fmt for itself, and each handler file has its own `rows`.
get_target_property(sources mayfly_objects SOURCES)
list(FILTER sources EXCLUDE REGEX "/base/text.cpp$|/syscall/handlers/")
foreach(source IN LISTS sources)
  cmake_path(GET source PARENT_PATH folder)
  cmake_path(GET folder FILENAME folder)
  set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${folder})
endforeach()
set_target_properties(mayfly_objects PROPERTIES UNITY_BUILD ${MAYFLY_UNITY} UNITY_BUILD_MODE GROUP)

foreach(kind IN ITEMS STATIC SHARED)
  string(TOLOWER mayfly_${kind} library)
  add_library(${library} ${kind} $<TARGET_OBJECTS:mayfly_objects> $<TARGET_OBJECTS:mayfly_embedded>)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME mayfly LINKER_LANGUAGE CXX)
  target_compile_features(${library} PUBLIC cxx_std_23)
  target_include_directories(${library} PUBLIC
    $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/guest/abi>
    $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  target_link_libraries(${library} PRIVATE $<BUILD_INTERFACE:mayfly_host_settings>)
endforeach()
set_target_properties(mayfly_shared PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
# Its threads last as long as the process, so its code must too.
target_link_options(mayfly_shared PRIVATE LINKER:-z,nodelete)
set(exports ${PROJECT_SOURCE_DIR}/cmake/exports.map)
target_link_options(mayfly_shared PRIVATE LINKER:--version-script=${exports})
set_target_properties(mayfly_shared PROPERTIES LINK_DEPENDS ${exports})
add_library(mayfly::mayfly ALIAS mayfly_shared)
add_library(mayfly::static ALIAS mayfly_static)

# For the project's own programs, which may reach the library's insides.
add_library(mayfly_internal INTERFACE)
target_include_directories(mayfly_internal INTERFACE .)
target_link_libraries(mayfly_internal INTERFACE mayfly_static mayfly_host_settings)

add_subdirectory(cli)

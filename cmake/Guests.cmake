# mayfly_add_guest(NAME SOURCE...) builds a static glibc program, to be loaded as an image, into guests/NAME.
function(mayfly_add_guest name)
  add_executable(guest_${name} ${ARGN})
  set_target_properties(guest_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/guests POSITION_INDEPENDENT_CODE OFF)
  target_include_directories(guest_${name} PRIVATE ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/guest/abi)
  target_compile_definitions(guest_${name} PRIVATE _GNU_SOURCE)
  target_compile_options(guest_${name} PRIVATE -g ${MAYFLY_WARNINGS})
  target_link_options(guest_${name} PRIVATE -static)
  target_link_libraries(guest_${name} PRIVATE m)
endfunction()

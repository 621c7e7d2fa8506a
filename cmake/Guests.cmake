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

# mayfly_add_wasm(NAME FILE.wat) compiles a module ahead of time, into guests/NAME.compiled.
function(mayfly_add_wasm name source)
  find_program(MAYFLY_WAT2WASM wat2wasm REQUIRED)
  set(stem ${PROJECT_BINARY_DIR}/guests/${name})
  add_custom_command(OUTPUT ${stem}.compiled
    COMMAND ${CMAKE_COMMAND} -E make_directory ${PROJECT_BINARY_DIR}/guests
    COMMAND ${MAYFLY_WAT2WASM} --debug-names --enable-multi-memory --enable-threads
      ${CMAKE_CURRENT_SOURCE_DIR}/${source} -o ${stem}.wasm
    COMMAND mayfly-wasm --cpu=x86-64-v2 < ${stem}.wasm > ${stem}.compiled
    DEPENDS ${source} mayfly-wasm)
  add_custom_target(wasm_${name} DEPENDS ${stem}.compiled)
endfunction()

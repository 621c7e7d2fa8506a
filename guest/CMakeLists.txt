# The code that the library itself puts into every guest, built into flat files and embedded.
# Builds a program, and runs it to print the file OUTPUT.
function(add_build_tool name source output)
  add_executable(mayfly_${name} ${source})
  target_include_directories(mayfly_${name} PRIVATE abi)
  target_compile_definitions(mayfly_${name} PRIVATE _GNU_SOURCE)
  target_compile_options(mayfly_${name} PRIVATE ${MAYFLY_WARNINGS})
  set_target_properties(mayfly_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  add_custom_command(OUTPUT ${output} COMMAND mayfly_${name} > ${output} DEPENDS mayfly_${name})
endfunction()

add_build_tool(nasm_constants abi/nasm_constants.c constants.inc)

add_library(mayfly_embedded OBJECT)

# Defines the symbols mayfly_NAME and mayfly_NAME_end around the file NAME.bin.
function(embed name)
  configure_file(boot/embed.asm.in ${name}_embedded.asm @ONLY)
  target_sources(mayfly_embedded PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${name}_embedded.asm)
  set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/${name}_embedded.asm PROPERTIES
    OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/${name}.bin)
endfunction()

function(embed_gate backend)
  set(boot ${CMAKE_CURRENT_SOURCE_DIR}/boot)
  add_custom_command(OUTPUT ${backend}_gate.bin
    COMMAND ${CMAKE_ASM_NASM_COMPILER} -Werror -f bin -I ${boot}/ -o ${backend}_gate.bin ${boot}/${backend}.asm
    DEPENDS boot/${backend}.asm boot/gate.inc constants.inc)
  embed(${backend}_gate)
endfunction()

embed_gate(kvm)
embed_gate(process)

# Builds a C file that has no libc into NAME.bin, by the linker script beside it, and embeds that.
function(embed_program name source)
  cmake_path(REPLACE_EXTENSION source ld OUTPUT_VARIABLE script)
  add_library(mayfly_${name} OBJECT ${source})
  target_include_directories(mayfly_${name} PRIVATE abi ${CMAKE_CURRENT_BINARY_DIR})
  target_compile_definitions(mayfly_${name} PRIVATE _GNU_SOURCE)
  target_compile_options(mayfly_${name} PRIVATE
    "$<$<COMPILE_LANGUAGE:C>:${MAYFLY_WARNINGS};-O2;-ffreestanding;-fno-stack-protector;-fno-sanitize=all;-fno-lto>")
  add_custom_command(OUTPUT ${name}.bin
    COMMAND ${CMAKE_LINKER} -s ${ARGN} -T ${CMAKE_CURRENT_SOURCE_DIR}/${script} -o ${name}.bin
            $<TARGET_OBJECTS:mayfly_${name}>
    DEPENDS mayfly_${name} $<TARGET_OBJECTS:mayfly_${name}> ${script} COMMAND_EXPAND_LISTS)
  embed(${name})
endfunction()

embed_program(vdso native/vdso.c -shared --hash-style=sysv --no-undefined -soname linux-vdso.so.1)
embed_program(supervisor process/supervisor.c -static -z noexecstack)
embed_program(engine engine/engine.c -static -z noexecstack)
target_sources(mayfly_engine PRIVATE engine/memory_routines.c engine/switch.asm)
target_include_directories(mayfly_engine PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_source_files_properties(engine/switch.asm PROPERTIES OBJECT_DEPENDS ${CMAKE_CURRENT_BINARY_DIR}/constants.inc)

pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET libseccomp>=2.5)
add_build_tool(seccomp_filters process/seccomp_filters.c filters.inc)
target_link_libraries(mayfly_seccomp_filters PRIVATE PkgConfig::libseccomp)
target_sources(mayfly_supervisor PRIVATE filters.inc)

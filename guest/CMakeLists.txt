# The code that the library itself puts into every guest, built into flat files and embedded.
add_executable(mayfly_nasm_constants abi/nasm_constants.c)
target_include_directories(mayfly_nasm_constants PRIVATE abi)
set_target_properties(mayfly_nasm_constants PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_custom_command(OUTPUT constants.inc COMMAND mayfly_nasm_constants > constants.inc DEPENDS mayfly_nasm_constants)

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

add_library(mayfly_vdso OBJECT native/vdso.c)
target_include_directories(mayfly_vdso PRIVATE abi)
target_compile_options(mayfly_vdso PRIVATE ${MAYFLY_WARNINGS} -O2 -fno-stack-protector -fno-sanitize=all -fno-lto)
add_custom_command(OUTPUT vdso.bin
  COMMAND ${CMAKE_LINKER} -shared -s --hash-style=sysv --no-undefined -soname linux-vdso.so.1
          -T ${CMAKE_CURRENT_SOURCE_DIR}/native/vdso.ld -o vdso.bin $<TARGET_OBJECTS:mayfly_vdso>
  DEPENDS mayfly_vdso $<TARGET_OBJECTS:mayfly_vdso> native/vdso.ld)
embed(vdso)

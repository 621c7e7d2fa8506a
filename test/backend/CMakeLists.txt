pkg_check_modules(libseccomp REQUIRED IMPORTED_TARGET libseccomp)

add_executable(refuse refuse.c)
target_compile_options(refuse PRIVATE ${MAYFLY_WARNINGS})
target_link_libraries(refuse PRIVATE PkgConfig::libseccomp)

add_executable(choose choose.cpp)
target_link_libraries(choose PRIVATE mayfly_internal)
set_target_properties(refuse choose PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(scripts choice doctor)
if(MAYFLY_COMPILER)
  mayfly_add_annotated(mark SOURCES mark.c)
  list(APPEND scripts annotated_choice)
endif()

# These choose for themselves, and expect KVM exactly where this user can open it.
foreach(name IN LISTS scripts)
  add_test(NAME ${name} COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh ${PROJECT_BINARY_DIR})
endforeach()
mayfly_label(qemu choice)

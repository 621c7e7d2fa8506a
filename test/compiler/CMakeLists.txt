set(program ${PROJECT_BINARY_DIR}/test/annotation_tests)
mayfly_add_annotated(annotation_tests OUTPUT ${program}
  SOURCES buffers.c elsewhere.c failures.c state.c values.c calls_test.cpp cxx_test.cpp
  LIBRARIES mayfly_test_support rapidcheck)
mayfly_test_on_each_backend(annotation ${program})
mayfly_label(qemu annotation:kvm)

mayfly_add_tests(driver driver_test.cpp errors_test.cpp examples_test.cpp project.cpp)
list(JOIN MAYFLY_CC_FLAGS " " flags)
target_compile_definitions(driver_tests PRIVATE
  MAYFLY_SOURCE_DIR="${PROJECT_SOURCE_DIR}" MAYFLY_CLANG="${MAYFLY_LLVM_BIN}/clang" MAYFLY_CC_FLAGS="${flags}")
add_dependencies(driver_tests mayfly_compiler aes_program http_program)
mayfly_label(once driver:kvm)

mayfly_test_on_each_backend(quickstart
  sh ${CMAKE_CURRENT_SOURCE_DIR}/demo_test.sh ${PROJECT_BINARY_DIR}/examples/quickstart)
mayfly_label(qemu quickstart:kvm)

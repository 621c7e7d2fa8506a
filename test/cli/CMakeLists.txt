find_program(MAYFLY_BUSYBOX busybox REQUIRED)  # from busybox-static

foreach(name IN ITEMS run applets)
  mayfly_test_on_each_backend(cli_${name}
    sh ${CMAKE_CURRENT_SOURCE_DIR}/${name}_test.sh $<TARGET_FILE:mayfly_cli> ${MAYFLY_BUSYBOX})
endforeach()
if(MAYFLY_COMPILER)
  mayfly_test_on_each_backend(cli_wasm sh ${CMAKE_CURRENT_SOURCE_DIR}/wasm_test.sh $<TARGET_FILE:mayfly_cli> ${MAYFLY_BUSYBOX})
endif()

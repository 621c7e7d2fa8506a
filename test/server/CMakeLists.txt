mayfly_test_on_each_backend(calculator_server
  sh ${CMAKE_CURRENT_SOURCE_DIR}/calculator_test.sh $<TARGET_FILE:calculator_server> $<TARGET_FILE:guest_calculator>)

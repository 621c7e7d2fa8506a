mayfly_add_guest(calculator calculator.c)

add_executable(calculator_server server.cpp)
set_target_properties(calculator_server PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(calculator_server PRIVATE mayfly::mayfly mayfly_host_settings Threads::Threads)

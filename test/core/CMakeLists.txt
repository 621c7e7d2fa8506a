mayfly_add_tests(core
  calls_test.cpp faults_test.cpp host_functions_test.cpp host_process_test.cpp image_test.cpp pool_test.cpp
  process_backend_test.cpp reset_test.cpp stopping_test.cpp syscall_count_test.cpp)

foreach(source IN ITEMS callbacks.cpp escape.c faults.c memory.c registers.c values.c)
  cmake_path(GET source STEM guest)
  mayfly_add_guest(${guest} guests/${source})
  add_dependencies(core_tests guest_${guest})
endforeach()

target_compile_options(guest_registers PRIVATE -ffreestanding -fno-stack-protector -mgeneral-regs-only -mno-red-zone)
target_link_options(guest_registers PRIVATE -nostdlib)

mayfly_add_guest(values_pie guests/values.c)
set_target_properties(guest_values_pie PROPERTIES POSITION_INDEPENDENT_CODE ON LINK_OPTIONS -static-pie)
add_dependencies(core_tests guest_values_pie)

mayfly_test_on(process process_backend core_tests [.process])
mayfly_label(qemu core:kvm core:process process_backend:process)

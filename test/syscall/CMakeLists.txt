find_library(MAYFLY_LIBCRYPTO libcrypto.a REQUIRED)

mayfly_add_guest(puppet guests/puppet.c)
mayfly_add_guest(tour guests/tour_files.cpp guests/tour_process.cpp guests/tour_sockets.cpp)
mayfly_add_guest(openssl_random guests/openssl_random.c)
target_link_libraries(guest_openssl_random PRIVATE ${MAYFLY_LIBCRYPTO})
target_link_options(guest_openssl_random PRIVATE LINKER:--no-warnings)  # of dlopen, which it never calls

mayfly_add_tests(syscall
  blocking_test.cpp clones_test.cpp hostile_values_test.cpp lending_test.cpp paths_test.cpp policy_test.cpp
  puppet.cpp sockets_test.cpp table_test.cpp)
target_compile_definitions(syscall_tests PRIVATE MAYFLY_SYSCALLS_PAGE="${PROJECT_SOURCE_DIR}/docs/syscalls.md")
add_dependencies(syscall_tests guest_puppet guest_tour guest_openssl_random)
mayfly_label(qemu syscall:kvm syscall:process)

# Every syscall that Linux has needs a name, if only for its denial.
find_file(MAYFLY_UNISTD_64_H asm/unistd_64.h REQUIRED)
file(STRINGS ${MAYFLY_UNISTD_64_H} linux_syscalls REGEX "^#define __NR_")
list(TRANSFORM linux_syscalls REPLACE "#define __NR_([^ ]+) ([0-9]+)" "{\\2, \"\\1\"},")
list(JOIN linux_syscalls "\n" linux_syscalls)
file(CONFIGURE OUTPUT generated/linux_syscalls.inc CONTENT "${linux_syscalls}\n")
target_include_directories(mayfly_objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)

target_sources(mayfly_objects PRIVATE
  buffers.cpp file_table.cpp open_file.cpp paths.cpp place.cpp process.cpp request.cpp rules.cpp table.cpp
  transfer.cpp virtual_process.cpp
  handlers/descriptors.cpp handlers/directories.cpp handlers/identity.cpp handlers/io.cpp handlers/memory.cpp
  handlers/open.cpp handlers/poll.cpp handlers/signals.cpp handlers/sockets.cpp handlers/status.cpp handlers/time.cpp)

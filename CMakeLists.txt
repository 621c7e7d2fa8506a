cmake_minimum_required(VERSION 3.25)
project(mayfly VERSION 0.1.0 DESCRIPTION "Runs a function in a virtual machine of its own" LANGUAGES C CXX ASM_NASM)

option(MAYFLY_COMPILER "Build mayfly-cc and its clang plugin" ON)
option(MAYFLY_TESTS "Build the tests and the examples that they run" ${PROJECT_IS_TOP_LEVEL})
option(MAYFLY_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(MAYFLY_WERROR "Treat warnings as errors" OFF)
set(MAYFLY_SANITIZE "" CACHE STRING "Sanitizers for host code, as -fsanitize takes them")

include(GNUInstallDirs)
include(cmake/Settings.cmake)
include(cmake/Guests.cmake)

add_subdirectory(guest)
add_subdirectory(src)
if(MAYFLY_TESTS)
  enable_testing()
  add_subdirectory(test)
endif()

cmake_minimum_required(VERSION 3.25)
project(consumer CXX)
find_package(mayfly 0.1 REQUIRED)

foreach(library IN ITEMS mayfly static)
  add_executable(with_${library} host.cpp)
  target_link_libraries(with_${library} PRIVATE mayfly::${library})
endforeach()

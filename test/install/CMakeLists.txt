add_test(NAME install COMMAND sh ${CMAKE_CURRENT_SOURCE_DIR}/install_test.sh
  ${PROJECT_BINARY_DIR} ${CMAKE_INSTALL_LIBDIR} ${CMAKE_CXX_COMPILER})
mayfly_label(once install)

# Never built here: this puts the source in the compilation database.
add_library(consumer_sources OBJECT EXCLUDE_FROM_ALL consumer/host.cpp consumer/guest.c)
target_link_libraries(consumer_sources PRIVATE mayfly::mayfly)

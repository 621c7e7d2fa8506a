# The libraries, their headers, and what CMake and pkg-config find them by. No installed file names the prefix.
include(CMakePackageConfigHelpers)

set_target_properties(mayfly_shared PROPERTIES EXPORT_NAME mayfly)
set_target_properties(mayfly_static PROPERTIES EXPORT_NAME static)
install(TARGETS mayfly_shared mayfly_static EXPORT mayfly)
install(DIRECTORY include/ guest/abi/mayfly TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/mayfly)
install(EXPORT mayfly NAMESPACE mayfly:: FILE mayflyConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(mayflyConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/mayflyConfigVersion.cmake DESTINATION ${package_folder})

file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/mayfly.pc.in mayfly.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/mayfly.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

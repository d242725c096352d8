# Installs the headers and libraries, with what pkg-config and find_package(Ferrule) need.
include(CMakePackageConfigHelpers)

install(TARGETS ferrule EXPORT Ferrule)
install(DIRECTORY include/ferrule TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Ferrule)
install(EXPORT Ferrule NAMESPACE Ferrule:: FILE FerruleConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(FerruleConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/FerruleConfigVersion.cmake DESTINATION ${package_dir})

# The prefix is chosen at install time, so ferrule.pc finds it from its own place.
file(RELATIVE_PATH pc_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(cmake/ferrule.pc.in ferrule.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ferrule.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

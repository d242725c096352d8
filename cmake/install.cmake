# Installs the headers, libraries and program, with what pkg-config and find_package(Ferrule) need.
include(CMakePackageConfigHelpers)

# One search path serves the build and the installation. To swap one for another, CMake would pad
# the first with empty entries, which make the loader search the current folder.
set_target_properties(ferrule ferrule_llm ferrule_cli PROPERTIES BUILD_WITH_INSTALL_RPATH ON)
set_target_properties(ferrule_llm PROPERTIES INSTALL_RPATH $ORIGIN)
set_target_properties(ferrule_cli PROPERTIES INSTALL_RPATH
                                             "$ORIGIN;$ORIGIN/../${CMAKE_INSTALL_LIBDIR}")

install(TARGETS ferrule ferrule_llm EXPORT Ferrule)
install(TARGETS ferrule_cli)
install(DIRECTORY include/ferrule TYPE INCLUDE)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/Ferrule)
install(EXPORT Ferrule NAMESPACE Ferrule:: FILE FerruleConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(FerruleConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/FerruleConfigVersion.cmake DESTINATION ${package_dir})

# The prefix is chosen at install time, so ferrule.pc finds it from its own place.
file(RELATIVE_PATH pc_to_prefix /${CMAKE_INSTALL_LIBDIR}/pkgconfig /)
configure_file(cmake/ferrule.pc.in ferrule.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ferrule.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

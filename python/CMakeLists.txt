# Lays the package out in BUILD/python/ferrule, where it can be imported, and installs it for pip.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
set(package ${CMAKE_CURRENT_BINARY_DIR}/ferrule)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS core/*.c)
add_library(ferrule_core MODULE ${sources})
target_include_directories(ferrule_core PRIVATE core)
target_compile_definitions(ferrule_core PRIVATE Py_LIMITED_API=0x030B0000 PY_SSIZE_T_CLEAN)
target_compile_options(ferrule_core PRIVATE -fno-plt -Werror=implicit-function-declaration)
target_link_libraries(ferrule_core PRIVATE ferrule Python::Module)
set_target_properties(ferrule_core PROPERTIES OUTPUT_NAME core PREFIX "" SUFFIX .abi3.so
                      LIBRARY_OUTPUT_DIRECTORY ${package}
                      BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)

# The extension finds the library beside it. In the build folder that is a link; a wheel has a copy.
file(MAKE_DIRECTORY ${package})
file(CREATE_LINK ../../libferrule.so ${package}/libferrule.so SYMBOLIC)
file(GLOB modules CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} ferrule/*.py ferrule/py.typed)
foreach(module IN LISTS modules)
  configure_file(${module} ${module} COPYONLY)
endforeach()

add_custom_command(OUTPUT ${package}/core/__init__.pyi
  COMMAND ${CMAKE_COMMAND} -E env PYTHONPATH=${CMAKE_CURRENT_BINARY_DIR}
          ${Python_EXECUTABLE} -B -P ${CMAKE_CURRENT_SOURCE_DIR}/make_stubs.py ${package}/core
  DEPENDS ferrule_core make_stubs.py COMMENT "Writing the type stubs")
add_custom_target(ferrule_python ALL DEPENDS ${package}/core/__init__.pyi)

if(SKBUILD)
  install(TARGETS ferrule ferrule_core LIBRARY DESTINATION ferrule)
  install(FILES ${modules} DESTINATION ferrule)
  install(DIRECTORY ${package}/core DESTINATION ferrule)
endif()

# The C tests. docs/testing.md says how to run them and how to add one.
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support_sources})
target_include_directories(test_support PUBLIC .)
target_link_libraries(test_support PUBLIC ferrule PkgConfig::CMOCKA Threads::Threads m)

# ferrule_add_test(<name>
#   SOURCES <files>... [LIBRARIES <libraries>...] [INTERNAL] | PROGRAM <target>
#   [DEVICES <devices>...] [ARGS <arguments>...] [ENVIRONMENT <name=value>...])
#
# Builds the program test_<name>, which may include from src/ if it is INTERNAL, or uses one that is
# already built. Runs it once for each device as <device>.<name>, or else once on the CPU as <name>.
# Exit status 77 is a skip. A program without a main() gets the one in support/main.c.
function(ferrule_add_test name)
  cmake_parse_arguments(PARSE_ARGV 1 arg INTERNAL PROGRAM
                        "SOURCES;LIBRARIES;DEVICES;ARGS;ENVIRONMENT")
  if(NOT arg_PROGRAM)
    set(arg_PROGRAM test_${name})
    add_executable(${arg_PROGRAM} ${arg_SOURCES})
    target_link_libraries(${arg_PROGRAM} PRIVATE test_support ${arg_LIBRARIES})
    if(arg_INTERNAL)
      target_include_directories(${arg_PROGRAM} PRIVATE ${PROJECT_SOURCE_DIR}/src)
    endif()
  endif()
  set(devices ${arg_DEVICES})
  if(NOT devices)
    set(devices cpu)
  endif()
  foreach(device IN LISTS devices)
    set(test ${name})
    if(arg_DEVICES)
      set(test ${device}.${name})
    endif()
    set(environment FERRULE_DEVICE=${device} FERRULE_CACHE_DIR=${PROJECT_BINARY_DIR}/kernel-cache
                    ${arg_ENVIRONMENT})
    add_test(NAME ${test} COMMAND ${arg_PROGRAM} ${arg_ARGS})
    set_tests_properties(${test} PROPERTIES ENVIRONMENT "${environment}" LABELS ${device}
                                            SKIP_RETURN_CODE 77 TIMEOUT 1200)
  endforeach()
endfunction()

file(GLOB scalar_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/scalar/*.c)
ferrule_add_test(scalar INTERNAL SOURCES test_scalar.c ${scalar_sources})

ferrule_add_test(settings SOURCES test_settings.c)
ferrule_add_test(allocation SOURCES test_allocation.c LIBRARIES ${CMAKE_DL_LIBS})
set_target_properties(test_allocation PROPERTIES ENABLE_EXPORTS ON)

foreach(part suite gpu lib)
  add_subdirectory(${part})
endforeach()

file(GLOB sources CONFIGURE_DEPENDS base/*.c scalar/*.c kernel/*.c graph/*.c exec/*.c ops/*.c)
add_library(ferrule SHARED ${sources})
target_include_directories(ferrule PRIVATE . PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_compile_options(ferrule PRIVATE -fno-semantic-interposition)
pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
target_link_libraries(ferrule PRIVATE PkgConfig::XXHASH Threads::Threads m ${CMAKE_DL_LIBS})

foreach(backend cpu gpu cuda opencl)
  add_subdirectory(backend/${backend})
endforeach()

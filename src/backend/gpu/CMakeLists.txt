file(GLOB sources CONFIGURE_DEPENDS *.c)
file(GLOB texts CONFIGURE_DEPENDS text/*)
file(GLOB bodies CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/scalar/bodies/*.h)
list(APPEND texts ${PROJECT_SOURCE_DIR}/src/scalar/bodies/all.h)

set(embedded ${CMAKE_CURRENT_BINARY_DIR}/text.c)
add_custom_command(
  OUTPUT ${embedded}
  COMMAND ${CMAKE_COMMAND} "-DFILES=${texts}" -DOUTPUT=${embedded} -P
          ${CMAKE_CURRENT_SOURCE_DIR}/embed.cmake
  DEPENDS ${texts} ${bodies} embed.cmake
  VERBATIM)
add_custom_target(gpu_text DEPENDS ${embedded})
add_dependencies(ferrule gpu_text)
target_sources(ferrule PRIVATE ${sources} ${embedded})

pkg_check_modules(CURL REQUIRED IMPORTED_TARGET libcurl>=7.61)

file(GLOB cli_sources CONFIGURE_DEPENDS *.c)
add_executable(ferrule_cli ${cli_sources})
set_target_properties(ferrule_cli PROPERTIES OUTPUT_NAME ferrule)
target_link_libraries(ferrule_cli PRIVATE ferrule_llm PkgConfig::JANSSON PkgConfig::CURL m)

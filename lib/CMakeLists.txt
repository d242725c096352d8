pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET GLOBAL jansson)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)
pkg_check_modules(TEXT REQUIRED IMPORTED_TARGET libpcre2-8 libutf8proc)

file(GLOB io_sources CONFIGURE_DEPENDS io/*.c)
target_sources(ferrule PRIVATE ${io_sources})
target_link_libraries(ferrule PRIVATE PkgConfig::JANSSON PkgConfig::ZIP)

file(GLOB llm_sources CONFIGURE_DEPENDS llm/*.c)
add_library(ferrule_llm SHARED ${llm_sources})
target_link_libraries(ferrule_llm PUBLIC ferrule PRIVATE PkgConfig::JANSSON PkgConfig::TEXT m)

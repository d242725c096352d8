file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(ferrule PRIVATE ${sources})

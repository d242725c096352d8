# Only the headers of OpenCL and CLBlast are needed here: the libraries are loaded on demand.
find_path(CLBLAST_INCLUDE_DIR clblast_c.h REQUIRED)
file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(ferrule PRIVATE ${sources})
target_include_directories(ferrule SYSTEM PRIVATE ${CLBLAST_INCLUDE_DIR})

pkg_check_modules(SLEEF REQUIRED IMPORTED_TARGET sleef)

file(GLOB sources CONFIGURE_DEPENDS *.c)
target_sources(ferrule PRIVATE ${sources})
target_link_libraries(ferrule PRIVATE PkgConfig::SLEEF)
target_link_options(ferrule PRIVATE LINKER:-z,nodelete) # the pool's threads outlive dlclose

# Pairing up the words of a view only causes the stalls that views.h speaks of.
set_source_files_properties(steps.c reduce.c gemv.c TARGET_DIRECTORY ferrule
                            PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)

file(GLOB loop_sources CONFIGURE_DEPENDS loops/*.c)

# Compiles the block loops for one instruction set, with the flags that follow its name.
function(add_loops isa)
  add_library(loops_${isa} OBJECT ${loop_sources})
  target_include_directories(loops_${isa} PRIVATE ${PROJECT_SOURCE_DIR}/include ../..)
  target_compile_definitions(loops_${isa} PRIVATE ISA=${isa})
  target_compile_options(loops_${isa} PRIVATE -fopenmp-simd -fno-trapping-math ${ARGN})
  target_link_libraries(loops_${isa} PRIVATE PkgConfig::SLEEF)
  target_sources(ferrule PRIVATE $<TARGET_OBJECTS:loops_${isa}>)
endfunction()

if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  add_loops(neon)
else()
  set(avx2 -mavx2 -mfma -mf16c -mbmi2)
  add_loops(baseline)
  add_loops(avx2 ${avx2} -mtune=haswell)
  add_loops(avx512 ${avx2} -mavx512f -mavx512vl -mavx512bw -mavx512dq -mtune=icelake-server
            -mprefer-vector-width=512)
endif()

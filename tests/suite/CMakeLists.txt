# One program holds the cases of every file here, for every device.
file(GLOB case_files CONFIGURE_DEPENDS *.c)
file(GLOB graph_sources CONFIGURE_DEPENDS graphs/*.c)
add_executable(test_suite ${case_files} ${graph_sources})
target_link_libraries(test_suite PRIVATE test_support)

foreach(file IN LISTS case_files)
  cmake_path(GET file STEM group)
  ferrule_add_test(${group} PROGRAM test_suite ARGS ${group}.* DEVICES cpu)
endforeach()
ferrule_add_test(suite PROGRAM test_suite DEVICES cuda)

# Each run has seeds of its own.
set(seed 0)
foreach(isa baseline avx2 avx512)
  foreach(threads 1 3)
    math(EXPR seed "${seed} + 1000")
    ferrule_add_test(differential.${isa}.threads${threads} PROGRAM test_suite DEVICES cpu
      ARGS differential.*
      ENVIRONMENT FERRULE_CPU_ISA=${isa} FERRULE_THREADS=${threads} FERRULE_TEST_SEED=${seed}
                  FERRULE_TEST_GRAPHS=100)
  endforeach()
endforeach()

ferrule_add_test(sample PROGRAM test_suite ARGS --sample DEVICES opencl)
ferrule_add_test(sample.metal_limits PROGRAM test_suite ARGS --sample DEVICES opencl
                 ENVIRONMENT FERRULE_OPENCL_LIMITS=metal)
# Compiling its kernels makes the sample the longest test, and fills the cache for the second run.
set_tests_properties(opencl.sample PROPERTIES COST 1000)
set_tests_properties(opencl.sample.metal_limits PROPERTIES DEPENDS opencl.sample)

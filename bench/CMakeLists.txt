add_executable(ferrule_bench main.c rows.c measure.c ceilings.c)
target_link_libraries(ferrule_bench PRIVATE ferrule PkgConfig::JANSSON Threads::Threads m)

add_test(NAME bench_rows COMMAND ferrule_bench --check --shrink 2)
set_tests_properties(bench_rows PROPERTIES ENVIRONMENT FERRULE_DEVICE=cpu)

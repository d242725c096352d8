pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson)
add_executable(ferrule_bench main.c rows.c measure.c ceilings.c)
target_link_libraries(ferrule_bench PRIVATE ferrule PkgConfig::JANSSON Threads::Threads m)

# Every row must give the right answer; the times are ignored.
add_test(NAME bench_rows COMMAND ferrule_bench --shrink 64)
set_tests_properties(bench_rows PROPERTIES ENVIRONMENT FERRULE_DEVICE=cpu)

ferrule_add_test(lib SOURCES files.c checkpoint.c npy.c print.c saving.c tokenizer.c model.c
                 LIBRARIES ferrule_llm PkgConfig::JANSSON DEVICES cpu cuda)
ferrule_add_test(lib PROGRAM test_lib ARGS --sample DEVICES opencl)

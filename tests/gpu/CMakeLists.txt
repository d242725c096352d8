set(source ${PROJECT_SOURCE_DIR}/src)

ferrule_add_test(layouts SOURCES layouts.c formulas.c DEVICES cuda)
ferrule_add_test(layouts PROGRAM test_layouts DEVICES opencl ARGS --sample)

pkg_check_modules(XXHASH REQUIRED IMPORTED_TARGET libxxhash)
ferrule_add_test(disk_cache INTERNAL LIBRARIES PkgConfig::XXHASH
                 SOURCES disk_cache.c ${source}/backend/gpu/disk_cache.c ${source}/base/memory.c)

# The program links the mock, so the library finds it already loaded under the driver's name.
add_library(mock_driver SHARED mock_driver.c)
target_include_directories(mock_driver PRIVATE ${source})
set_target_properties(mock_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 C_VISIBILITY_PRESET default
                                             LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
ferrule_add_test(nvrtc SOURCES nvrtc.c formulas.c LIBRARIES mock_driver)

find_path(CUDA_INCLUDE_DIR cublasLt.h HINTS ENV CUDA_PATH /usr/local/cuda PATH_SUFFIXES include)
ferrule_add_test(cuda_api INTERNAL SOURCES cuda_api.c cuda_api_facts.c)
if(CUDA_INCLUDE_DIR)
  add_library(nvidia_facts OBJECT cuda_api_facts.c)
  target_include_directories(nvidia_facts PRIVATE ${source})
  target_include_directories(nvidia_facts SYSTEM PRIVATE ${CUDA_INCLUDE_DIR})
  target_compile_definitions(nvidia_facts PRIVATE NVIDIA_HEADERS)
  target_link_libraries(test_cuda_api PRIVATE nvidia_facts)
  target_compile_definitions(test_cuda_api PRIVATE HAS_NVIDIA_FACTS)
endif()

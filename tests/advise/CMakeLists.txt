interlane_add_test(advise_tests
  advise_test.cpp bench_check_test.cpp explain_test.cpp header_test.cpp kernel_pattern_test.cpp
  measure_test.cpp timing_test.cpp tune_test.cpp update_advice_test.cpp
  ${PROJECT_SOURCE_DIR}/bench/check.cpp)
target_include_directories(advise_tests PRIVATE ${PROJECT_SOURCE_DIR}/bench)
target_compile_definitions(advise_tests PRIVATE INTERLANE_SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
# Unoptimised, since the code under test is in the library.
target_compile_options(advise_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)

if(INTERLANE_HAS_CUDA)
  target_sources(advise_tests PRIVATE nvrtc_test.cpp)
endif()

if(INTERLANE_HAS_CUDA AND INTERLANE_BUILD_GPU_CHECKS)
  add_executable(tune_on_gpu tune_on_gpu.cu)
  interlane_configure(tune_on_gpu)
  interlane_compile_for_few_gpus(tune_on_gpu)
  target_link_libraries(tune_on_gpu PRIVATE interlane)
  add_test(NAME tune_on_gpu COMMAND tune_on_gpu)
  set_tests_properties(tune_on_gpu PROPERTIES SKIP_RETURN_CODE 77)
endif()

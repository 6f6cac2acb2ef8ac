interlane_add_test(ragged_tests pack_test.cpp table_test.cpp typed_test.cpp)
# With assertions, and unoptimised, which halves the time to compile.
target_compile_options(ragged_tests PRIVATE -UNDEBUG -O0)

if(INTERLANE_HAS_CUDA AND INTERLANE_BUILD_GPU_CHECKS)
  interlane_add_test(ragged_device_tests AS_USER cuda_test.cu)
  target_compile_options(ragged_device_tests PRIVATE -Xcompiler=-O0)
  target_link_libraries(ragged_device_tests PRIVATE CUDA::cusparse)
  interlane_compile_for_async_copies(ragged_device_tests)
endif()

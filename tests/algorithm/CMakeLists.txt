if(INTERLANE_BUILD_HEADER_TESTS)
  interlane_add_test(algorithm_tests ../container/buffer_test.cpp ../ragged/rows_test.cpp
    byte_order_test.cpp changed_values_test.cpp compact_test.cpp long_arrays_test.cpp in_place_test.cpp
    reorder_test.cpp several_batches_test.cpp typed_test.cpp unused_lanes_test.cpp zipped_test.cpp)
  # With assertions, and unoptimised: the loops under test are in the library.
  target_compile_options(algorithm_tests PRIVATE -UNDEBUG -O0)

  interlane_add_test(structs_tests AS_USER as_test.cpp structs_test.cpp)
  target_compile_options(structs_tests PRIVATE -UNDEBUG -O0)
  # A sanitizer keeps the copy in memory, which leaves only the loops that the first program has.
  if(NOT INTERLANE_SANITIZE)
    interlane_add_test(structs_optimised_tests AS_USER as_test.cpp structs_test.cpp)
    target_compile_options(structs_optimised_tests PRIVATE -DNDEBUG -O2)
  endif()
endif()

if(INTERLANE_HAS_CUDA AND INTERLANE_BUILD_GPU_CHECKS)
  interlane_add_test(algorithm_device_tests AS_USER typed_cuda_test.cu)
  target_compile_options(algorithm_device_tests PRIVATE -Xcompiler=-O0)
  interlane_compile_for_async_copies(algorithm_device_tests)

  interlane_add_test(struct_device_tests AS_USER
    structs_api_test.cu structs_eigen_test.cu structs_narrow_test.cu structs_packed_test.cu
    structs_wide_test.cu structs_words_test.cu)
  target_include_directories(struct_device_tests PRIVATE ${PROJECT_SOURCE_DIR}/bench)
  interlane_compile_for_few_gpus(struct_device_tests)
  # Without it, a check of every store would keep the compiler from dropping any.
  target_compile_definitions(struct_device_tests PRIVATE NDEBUG)
  interlane_add_test(as_device_tests AS_USER as_test.cu ../record/numbers_test.cu)
  interlane_compile_for_few_gpus(as_device_tests)
  target_compile_definitions(as_device_tests PRIVATE NDEBUG)
  target_compile_options(as_device_tests PRIVATE -Xcompiler=-O0)
  interlane_add_test(struct_debug_tests AS_USER structs_debug_test.cu)
  target_include_directories(struct_debug_tests PRIVATE ${PROJECT_SOURCE_DIR}/bench)
  interlane_compile_for_few_gpus(struct_debug_tests)
  target_compile_options(struct_debug_tests PRIVATE -UNDEBUG $<$<COMPILE_LANGUAGE:CUDA>:-G>)
endif()

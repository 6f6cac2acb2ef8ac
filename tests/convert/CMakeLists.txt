interlane_add_test(convert_tests ../support/scenario.cpp change_cases.cpp image_cases.cpp changers_test.cpp
  convert_test.cpp emulator.cpp engines_test.cpp matching_test.cpp)
if(INTERLANE_SANITIZE MATCHES "address" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Its oracles and its emulator run far longer than they compile, so their checks are inline.
  target_compile_options(convert_tests PRIVATE -O1 --param=asan-instrumentation-with-call-threshold=1000000)
endif()
if(CMAKE_CROSSCOMPILING)
  target_compile_definitions(convert_tests PRIVATE INTERLANE_TESTS_EMULATED)
endif()
if(INTERLANE_HAS_CUDA)
  target_sources(convert_tests PRIVATE cuda_test.cpp)
  target_link_libraries(convert_tests PRIVATE CUDA::cudart_static)
endif()

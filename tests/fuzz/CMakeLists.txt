target_sources(io_test PRIVATE replay_test.cpp targets.cpp)
target_compile_definitions(io_test PRIVATE INTERLANE_FUZZ_INPUTS="${CMAKE_CURRENT_SOURCE_DIR}/inputs")

if(INTERLANE_SANITIZE MATCHES "fuzzer")
  add_executable(fuzzer fuzzer.cpp targets.cpp)
  interlane_configure(fuzzer)
  target_link_libraries(fuzzer PRIVATE interlane_internal fmt::fmt)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()

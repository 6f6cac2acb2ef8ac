interlane_add_test(arrow_tests arrow_test.cpp)
# It spends far longer compiling than running.
target_compile_options(arrow_tests PRIVATE -O0)

interlane_add_test(io_test file_test.cpp)

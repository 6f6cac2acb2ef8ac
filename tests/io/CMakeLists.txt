interlane_add_test(io_test disturbance_test.cpp file_test.cpp types_test.cpp)

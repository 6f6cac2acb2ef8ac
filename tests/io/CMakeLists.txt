interlane_add_test(io_test changes_test.cpp disturbance_test.cpp file_test.cpp
  ply_pieces_test.cpp reader_test.cpp rows_test.cpp types_test.cpp writer_test.cpp)

# For tests/fronts.
add_executable(select_fields select_fields.cpp)
interlane_configure(select_fields)
target_link_libraries(select_fields PRIVATE interlane)
target_compile_options(select_fields PRIVATE -O0)

# Without GoogleTest, whose own allocations would be counted. Sanitized builds have it on request.
add_executable(allocation_sweep allocation_sweep.cpp failing_heap.cpp)
interlane_configure(allocation_sweep)
target_compile_options(allocation_sweep PRIVATE -O0)
target_link_libraries(allocation_sweep PRIVATE interlane)

# tests/cli/test_faults.py preloads it.
add_library(failing_disk MODULE failing_disk.cpp)
interlane_configure(failing_disk)
target_link_libraries(failing_disk PRIVATE ${CMAKE_DL_LIBS})

if(INTERLANE_SANITIZE)
  set_target_properties(allocation_sweep failing_disk PROPERTIES EXCLUDE_FROM_ALL ON)
else()
  add_test(NAME allocation_sweep COMMAND allocation_sweep)
endif()

target_sources(io_test PRIVATE concurrency_test.cpp)

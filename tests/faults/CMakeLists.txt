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

if(INTERLANE_HAS_CUDA AND INTERLANE_BUILD_GPU_CHECKS)
  # The shared library hides its own copy of CUDA's runtime, so this program links the library's
  # objects instead, and the linker sends their calls to failing_gpu.cpp.
  add_executable(gpu_allocation_sweep gpu_allocation_sweep.cpp failing_gpu.cpp
    $<TARGET_OBJECTS:interlane> $<TARGET_OBJECTS:interlane_io> $<TARGET_OBJECTS:interlane_advise>)
  interlane_configure(gpu_allocation_sweep)
  target_compile_options(gpu_allocation_sweep PRIVATE -O0)
  target_link_libraries(gpu_allocation_sweep PRIVATE $<TARGET_PROPERTY:interlane,LINK_LIBRARIES>)
  foreach(name Malloc MallocAsync MallocFromPoolAsync MallocHost Free FreeAsync FreeHost
      MemPoolCreate MemPoolDestroy StreamCreateWithFlags StreamDestroy EventCreateWithFlags EventDestroy)
    target_link_options(gpu_allocation_sweep PRIVATE LINKER:--wrap=cuda${name})
  endforeach()
  add_test(NAME gpu_allocation_sweep COMMAND gpu_allocation_sweep)
  set_tests_properties(gpu_allocation_sweep PROPERTIES SKIP_RETURN_CODE 77)
endif()

target_sources(io_test PRIVATE concurrency_test.cpp threads_test.cpp)

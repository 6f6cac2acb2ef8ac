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

# The shared library hides its own copy of CUDA's runtime, so such a program links the library's
# objects instead, and the linker sends their calls to the functions in the file `wrappers`.
function(interlane_wrap_cuda target wrappers)
  interlane_configure(${target})
  target_sources(${target} PRIVATE ${INTERLANE_OBJECTS})
  target_compile_options(${target} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O0>)
  target_link_libraries(${target} PRIVATE $<TARGET_PROPERTY:interlane,LINK_LIBRARIES>)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${wrappers})
  file(STRINGS ${wrappers} lines REGEX "^INTERLANE_[A-Z]+\\(")
  string(REGEX MATCHALL "INTERLANE_[A-Z]+\\([A-Za-z_]+" names "${lines}")
  list(TRANSFORM names REPLACE ".*\\(" "LINKER:--wrap=")
  target_link_options(${target} PRIVATE ${names})
endfunction()

if(INTERLANE_HAS_CUDA AND INTERLANE_BUILD_GPU_CHECKS)
  add_executable(several_gpus_test several_gpus_test.cu pretend_gpus.cpp)
  interlane_wrap_cuda(several_gpus_test pretend_gpus.cpp)
  interlane_compile_for_async_copies(several_gpus_test)
  target_link_libraries(several_gpus_test PRIVATE GTest::gtest_main GTest::gmock)
  gtest_discover_tests(several_gpus_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)

  # The whole library again, under its own name. tests/python/test_several_gpus.py preloads it.
  add_library(pretending_library SHARED pretend_gpus.cpp)
  interlane_wrap_cuda(pretending_library pretend_gpus.cpp)
  set_target_properties(pretending_library PROPERTIES OUTPUT_NAME interlane
    SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/pretend)

  add_executable(gpu_allocation_sweep gpu_allocation_sweep.cpp failing_gpu.cpp)
  interlane_wrap_cuda(gpu_allocation_sweep failing_gpu.cpp)
  add_test(NAME gpu_allocation_sweep COMMAND gpu_allocation_sweep)
  set_tests_properties(gpu_allocation_sweep PROPERTIES SKIP_RETURN_CODE 77)
endif()

target_sources(io_test PRIVATE concurrency_test.cpp threads_test.cpp)

include(GoogleTest)

include_directories(${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)

# Real files, and recorded results, which some tests look for beside the checkout.
add_compile_definitions(INTERLANE_SHARED_FOLDER="${PROJECT_SOURCE_DIR}/../shared")

# A GoogleTest program, which may call the library's private functions. With AS_USER it links the
# library as users do, and then has a CUDA runtime of its own beside a shared library's.
function(interlane_add_test name)
  cmake_parse_arguments(test AS_USER "" "" ${ARGN})
  add_executable(${name} ${test_UNPARSED_ARGUMENTS})
  interlane_configure(${name})
  # Assertions compile several times slower at -O3, and the code under test is in the library.
  target_compile_options(${name} PRIVATE $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O1>)
  if(INTERLANE_SANITIZE)
    # Checking every pointer in the tests' own code would take as long as compiling it.
    target_compile_options(${name} PRIVATE
      $<$<COMPILE_LANGUAGE:CXX>:-fno-sanitize=null,alignment,vptr,object-size,pointer-overflow>)
  endif()
  target_link_libraries(${name} PRIVATE
    $<IF:$<BOOL:${test_AS_USER}>,interlane,interlane_internal> fmt::fmt GTest::gtest_main GTest::gmock)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

interlane_add_test(model_tests
  record/field_change_test.cpp
  record/numbers_test.cpp
  record/schema_test.cpp
  record/selection_test.cpp
  layout/runs_test.cpp
  layout/layout_test.cpp
  view/arrangement_test.cpp
  view/dynamic_view_test.cpp
  container/dynamic_vector_test.cpp)

if(INTERLANE_BUILD_HEADER_TESTS)
  interlane_add_test(container_tests AS_USER
    record/record_test.cpp
    layout/mapping_test.cpp
    view/algorithms_test.cpp
    view/edit_test.cpp
    view/for_each_test.cpp
    view/grid_and_array_test.cpp
    view/pointer_test.cpp
    view/pyfr_test.cpp
    view/reference_test.cpp
    view/vector_test.cpp
    view/view_test.cpp
    convert/typed_test.cpp)
  # With assertions, and unoptimised: it is all templates, which would take minutes at -O1.
  target_compile_options(container_tests PRIVATE -UNDEBUG -O0 -Wno-psabi)
  # Unaligned references are among what they test.
  if(INTERLANE_SANITIZE MATCHES "undefined")
    target_compile_options(container_tests PRIVATE -fsanitize=alignment)
  endif()
endif()

if(INTERLANE_HAS_CUDA AND INTERLANE_BUILD_GPU_CHECKS)
  interlane_add_test(device_tests AS_USER
    container/device_vector_test.cu container/shared_memory_test.cu
    container/stream_order_test.cu container/user_kernels_test.cu
    algorithm/thrust_test.cu algorithm/warp_test.cu)
  interlane_compile_for_few_gpus(device_tests)
  interlane_add_test(device_reset_test AS_USER container/device_reset_test.cu)
  interlane_compile_for_few_gpus(device_reset_test)
  # On its own, since the linker could replace its checked functions by those built with NDEBUG.
  interlane_add_test(reach_test AS_USER view/reach_test.cu)
  interlane_compile_for_few_gpus(reach_test)
endif()

add_subdirectory(convert)
add_subdirectory(algorithm)
add_subdirectory(ragged)
add_subdirectory(io)
add_subdirectory(arrow)
add_subdirectory(fuzz)
add_subdirectory(faults)
add_subdirectory(advise)
add_subdirectory(profile)
add_subdirectory(mpi)

# These spend far longer compiling than running.
foreach(name model_tests io_test)
  target_compile_options(${name} PRIVATE -O0)
endforeach()

include(GoogleTest)

# A GoogleTest program. It can include the library's private headers and those of support/.
function(interlane_add_test name)
  add_executable(${name} ${ARGN})
  interlane_configure(${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  # Assertions compile several times slower at -O3, and the code under test is in the library.
  target_compile_options(${name} PRIVATE $<$<AND:$<COMPILE_LANGUAGE:CXX>,$<CONFIG:Release>>:-O1>)
  target_link_libraries(${name} PRIVATE
    interlane fmt::fmt GTest::gtest_main GTest::gmock)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

interlane_add_test(model_tests
  record/schema_test.cpp
  layout/layout_test.cpp
  view/dynamic_view_test.cpp
  container/dynamic_vector_test.cpp)

add_subdirectory(convert)
add_subdirectory(io)

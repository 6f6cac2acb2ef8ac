include(GoogleTest)

# A GoogleTest program. It can include the library's private headers and those of support/.
function(interlane_add_test name)
  add_executable(${name} ${ARGN})
  interlane_configure(${name})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_link_libraries(${name} PRIVATE
    interlane fmt::fmt GTest::gtest_main GTest::gmock)
  gtest_discover_tests(${name} DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
endfunction()

add_subdirectory(io)

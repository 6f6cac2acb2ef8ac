cmake_minimum_required(VERSION 3.22)
project(interlane VERSION 0.1.0 LANGUAGES CXX
        DESCRIPTION "Record layouts for SIMD and GPUs, converted at the speed of a plain copy")

include(GNUInstallDirs)
include(cmake/options.cmake)
include(cmake/cuda.cmake)
include(cmake/dependencies.cmake)

add_subdirectory(src)
if(INTERLANE_BUILD_CLI)
  add_subdirectory(bench)
  add_subdirectory(cli)
endif()
if(INTERLANE_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

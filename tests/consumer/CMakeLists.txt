# A project outside interlane's build. ./dev test builds it against an installed copy, and with
# INTERLANE_SOURCE as a subdirectory.
cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

set(CMAKE_CXX_VISIBILITY_PRESET hidden)

option(CONSUME_LIBRARY "Link the library as well as the header-only core" ON)
option(CONSUME_CUDA "Compile a kernel too" OFF)

if(INTERLANE_SOURCE)
  add_subdirectory(${INTERLANE_SOURCE} interlane EXCLUDE_FROM_ALL)
else()
  find_package(interlane 0.1 REQUIRED)
endif()

add_executable(core_consumer core.cpp)
target_link_libraries(core_consumer PRIVATE interlane::core)

if(CONSUME_LIBRARY)
  add_executable(consumer main.cpp)
  target_link_libraries(consumer PRIVATE interlane::interlane)
endif()

if(CONSUME_LIBRARY AND TARGET interlane::mpi AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  if(NOT INTERLANE_SOURCE)
    find_package(interlane 0.1 REQUIRED COMPONENTS mpi)
  endif()
  add_executable(mpi_consumer mpi.cpp)
  target_link_libraries(mpi_consumer PRIVATE interlane::mpi)
endif()

if(CONSUME_CUDA)
  set(CMAKE_CUDA_ARCHITECTURES 75)
  enable_language(CUDA)
  add_library(kernel OBJECT kernel.cu)
  target_link_libraries(kernel PRIVATE interlane::core)
endif()

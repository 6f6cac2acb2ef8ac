set(INTERLANE_CUDA AUTO CACHE STRING "Build the CUDA back end: ON, OFF, or AUTO if nvcc is found")
set_property(CACHE INTERLANE_CUDA PROPERTY STRINGS AUTO ON OFF)
set(INTERLANE_MPI AUTO CACHE STRING "Build interlane::mpi: ON, OFF, or AUTO if MPI is found")
set_property(CACHE INTERLANE_MPI PROPERTY STRINGS AUTO ON OFF)
option(INTERLANE_SHARED "Build a shared library, which hides every dependency from its users" ON)
option(INTERLANE_BUILD_CLI "Build the interlane command" ${PROJECT_IS_TOP_LEVEL})
option(INTERLANE_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(INTERLANE_BUILD_EXTRAS "Build the examples and the benchmarks of typed access" ${PROJECT_IS_TOP_LEVEL})
option(INTERLANE_BUILD_GPU_CHECKS "Build the tests and benchmarks that can only run on a GPU" ON)
option(INTERLANE_BUILD_HEADER_TESTS "Build the tests of the header-only containers" ON)
option(INTERLANE_PYTHON "Build the Python extension, as pip does" OFF)
option(INTERLANE_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})
option(INTERLANE_UNITY "Compile the sources of each folder as one, which is faster" OFF)
option(INTERLANE_WERROR "Treat warnings as errors" OFF)
set(INTERLANE_SANITIZE "" CACHE STRING "A value for -fsanitize=, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
  endif()
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

if(INTERLANE_SANITIZE)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-fsanitize=${INTERLANE_SANITIZE};-fno-sanitize-recover=all>")
  add_link_options(-fsanitize=${INTERLANE_SANITIZE})
  # The same checks as calls, which compile faster than inline ones.
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:--param=asan-instrumentation-with-call-threshold=0>)
endif()

function(interlane_compile_for_few_gpus target)
  if(INTERLANE_EXTRA_ARCHITECTURES)
    set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES ${INTERLANE_EXTRA_ARCHITECTURES})
  endif()
endfunction()

# Turing's PTX would run on later GPUs, but without their asynchronous copies.
function(interlane_compile_for_async_copies target)
  if(INTERLANE_EXTRA_ARCHITECTURES)
    set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES 80)
  endif()
endfunction()

# Gives one of this project's own targets the warnings.
function(interlane_configure target)
  set_property(GLOBAL APPEND PROPERTY INTERLANE_TARGETS ${target})
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wconversion;-Wno-sign-conversion>")
  if(INTERLANE_WERROR)
    target_compile_options(${target} PRIVATE
      $<$<COMPILE_LANGUAGE:CXX>:-Werror> $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
  endif()
endfunction()

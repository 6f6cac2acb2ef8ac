# Sets INTERLANE_HAS_CUDA, and enables the language if it is true.

set(INTERLANE_HAS_CUDA OFF)
# Tests and examples compile three times as fast for one architecture. Later GPUs than
# Turing compile its PTX.
set(INTERLANE_EXTRA_ARCHITECTURES 75)
set(cuda_minimum 12.1)  # The first release with kernel parameters over 4 KiB.

if(INTERLANE_CUDA)
  include(CheckLanguage)
  check_language(CUDA)
  find_package(CUDAToolkit ${cuda_minimum} QUIET)
  if(CMAKE_CUDA_COMPILER AND CUDAToolkit_FOUND AND CMAKE_VERSION VERSION_GREATER_EQUAL 3.25)
    set(INTERLANE_HAS_CUDA ON)
  elseif(NOT INTERLANE_CUDA STREQUAL "AUTO")
    message(FATAL_ERROR "INTERLANE_CUDA needs nvcc ${cuda_minimum} and CMake 3.25, or later ones")
  endif()
endif()

if(INTERLANE_HAS_CUDA)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # Machine code for Turing, Ampere and Ada, and Hopper. Later GPUs compile Hopper's PTX.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
    # Compiling PTX needs a driver as new as nvcc, and machine code does not.
    if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
      list(APPEND CMAKE_CUDA_ARCHITECTURES 100-real 120-real)  # Blackwell.
    endif()
  else()
    unset(INTERLANE_EXTRA_ARCHITECTURES)
  endif()
  enable_language(CUDA)
  set(CMAKE_CUDA_STANDARD 20)
  message(STATUS "interlane: CUDA ${CUDAToolkit_VERSION}, for ${CMAKE_CUDA_ARCHITECTURES}")
else()
  message(STATUS "interlane: building without CUDA (it needs nvcc ${cuda_minimum} and CMake 3.25)")
endif()

# ./dev reads this.
set(INTERLANE_HAS_CUDA ${INTERLANE_HAS_CUDA} CACHE INTERNAL "Whether this build has CUDA")

# Sets INTERLANE_HAS_COLLECTOR. The collector is the part of `interlane profile` that runs inside the
# user's program. It needs the headers of NVIDIA's Sanitizer API and of CUPTI, and loads their
# libraries at run time.

option(INTERLANE_COLLECTOR "Build the collector of interlane profile, if NVIDIA's headers are found" ON)
set(INTERLANE_HAS_COLLECTOR OFF)

if(INTERLANE_COLLECTOR AND INTERLANE_HAS_CUDA)
  cmake_path(GET CUDAToolkit_BIN_DIR PARENT_PATH toolkit)
  # NVIDIA's wheels, in pip's build environment or in the active one.
  set(wheels "")
  foreach(prefix IN LISTS CMAKE_PREFIX_PATH ITEMS "$ENV{VIRTUAL_ENV}")
    file(GLOB found ${prefix}/nvidia/*/include ${prefix}/lib/python3*/site-packages/nvidia/*/include)
    list(APPEND wheels ${found})
  endforeach()
  find_path(INTERLANE_SANITIZER_INCLUDE sanitizer_patching.h
    HINTS ${toolkit}/compute-sanitizer/include ${CUDAToolkit_INCLUDE_DIRS} ${wheels})
  find_path(INTERLANE_CUPTI_INCLUDE cupti_activity.h
    HINTS ${CUDAToolkit_INCLUDE_DIRS} ${toolkit}/extras/CUPTI/include ${wheels})
  if(INTERLANE_SANITIZER_INCLUDE AND INTERLANE_CUPTI_INCLUDE)
    set(INTERLANE_HAS_COLLECTOR ON)
  else()
    message(STATUS "interlane: building without profile's collector (it needs the headers of "
      "NVIDIA's Sanitizer API and CUPTI: see docs/profiling.md)")
  endif()
endif()

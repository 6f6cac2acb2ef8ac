set(patch ${CMAKE_CURRENT_BINARY_DIR}/patch.fatbin)
set(host_compiler "")
if(CMAKE_CUDA_HOST_COMPILER)
  set(host_compiler -ccbin ${CMAKE_CUDA_HOST_COMPILER})
endif()
# It runs in the user's kernels, on whichever GPU those were built for.
add_custom_command(OUTPUT ${patch}
  COMMAND ${CMAKE_CUDA_COMPILER} ${host_compiler} -std=c++20 --fatbin --compile-as-tools-patch
    -arch=all-major -Wno-deprecated-gpu-targets -I${PROJECT_SOURCE_DIR}/src
    -I${INTERLANE_SANITIZER_INCLUDE} ${CMAKE_CURRENT_SOURCE_DIR}/patch.cu -o ${patch}
  DEPENDS patch.cu book.hpp VERBATIM)
add_custom_target(interlane_patch DEPENDS ${patch})

add_library(interlane_collector MODULE collector.cpp sampling.cpp timing.cpp)
interlane_configure(interlane_collector)
add_dependencies(interlane_collector interlane_patch)
set_source_files_properties(sampling.cpp PROPERTIES OBJECT_DEPENDS ${patch} SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(interlane_collector PRIVATE INTERLANE_PATCH_FILE="${patch}")
target_include_directories(interlane_collector SYSTEM PRIVATE
  ${CUDAToolkit_INCLUDE_DIRS} ${INTERLANE_CUPTI_INCLUDE} ${INTERLANE_SANITIZER_INCLUDE})
target_link_libraries(interlane_collector PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
set_target_properties(interlane_collector PROPERTIES
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
# The user's program has no sanitizer's runtime.
target_compile_options(interlane_collector PRIVATE -fno-sanitize=all)
target_link_options(interlane_collector PRIVATE -fno-sanitize=all)

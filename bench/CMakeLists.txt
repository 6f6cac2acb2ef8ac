# The measurements behind `interlane bench`. A program links the library after it: `interlane`, or
# `interlane_internal` if it calls private functions.
add_library(interlane_bench STATIC check.cpp cpu.cpp measure.cpp plain_loop.cpp)
interlane_configure(interlane_bench)
target_include_directories(interlane_bench PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(interlane_bench PUBLIC interlane_core PRIVATE fmt::fmt)
set_source_files_properties(plain_loop.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
if(INTERLANE_SANITIZE)
  # A baseline, whose results are checked, and a minute to compile with the sanitizers.
  set_source_files_properties(plain_loop.cpp PROPERTIES COMPILE_OPTIONS -fno-sanitize=all)
  target_compile_options(interlane_bench PRIVATE -O0)
endif()

if(INTERLANE_HAS_CUDA)
  target_sources(interlane_bench PRIVATE bus.cpp geam.cpp gpu.cpp gpu_kernels.cu)
  target_link_libraries(interlane_bench PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
else()
  target_sources(interlane_bench PRIVATE gpu_absent.cpp)
endif()

# What typed access costs. -O2 is how most programs are built, and the harder case for the library.
function(interlane_add_access_bench name source)
  add_executable(${name} ${source})
  interlane_configure(${name})
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O2>)
  target_link_libraries(${name} PRIVATE interlane_bench interlane fmt::fmt)
endfunction()

if(INTERLANE_BUILD_EXTRAS)
  add_subdirectory(advise)
  add_subdirectory(algorithm)
  interlane_add_access_bench(access_bench access/cpu.cpp)
  interlane_add_access_bench(structs_bench structs/cpu.cpp)
  # These take minutes to compile, so only the target structs_benches builds them.
  set_target_properties(structs_bench PROPERTIES EXCLUDE_FROM_ALL ON)
  add_custom_target(structs_benches DEPENDS structs_bench)
  if(INTERLANE_HAS_CUDA AND INTERLANE_BUILD_GPU_CHECKS)
    interlane_add_access_bench(access_bench_cuda access/gpu.cu)
    foreach(record abc xyzrgb particle mixed lidar pair6 wide16 splat
        bytes4 halves2 words11 padded words37 kilobyte)
      interlane_add_access_bench(structs_bench_cuda_${record} structs/gpu.cu)
      target_compile_definitions(structs_bench_cuda_${record} PRIVATE BENCH_RECORD=${record})
      interlane_compile_for_async_copies(structs_bench_cuda_${record})
      set_target_properties(structs_bench_cuda_${record} PROPERTIES EXCLUDE_FROM_ALL ON)
      add_dependencies(structs_benches structs_bench_cuda_${record})
    endforeach()
  endif()
  add_subdirectory(ragged)
endif()

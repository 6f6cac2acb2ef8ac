add_library(interlane_core INTERFACE)
add_library(interlane::core ALIAS interlane_core)
set_target_properties(interlane_core PROPERTIES EXPORT_NAME core)
target_compile_features(interlane_core INTERFACE cxx_std_20)
target_include_directories(interlane_core INTERFACE
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# At -O2, GCC vectorises no loop that needs a remainder, and so no for_each. Such a loop also needs a
# run-time test of overlap for each pair of columns, of which GCC allows only 10, and clang 14 only 8.
# nvcc needs leave to take __device__ lambdas and to use std::span and std::array in kernels.
set(vectorise -ftree-loop-vectorize -fvect-cost-model=dynamic
  --param=vect-max-version-for-alias-checks=1000)
list(TRANSFORM vectorise PREPEND -Xcompiler= OUTPUT_VARIABLE vectorise_host_code)
target_compile_options(interlane_core INTERFACE
  "$<$<COMPILE_LANG_AND_ID:CXX,GNU>:${vectorise}>"
  "$<$<AND:$<COMPILE_LANG_AND_ID:CXX,Clang>,$<VERSION_LESS:$<CXX_COMPILER_VERSION>,15>>:SHELL:-mllvm -runtime-memory-check-threshold=128>"
  "$<$<AND:$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>,$<CXX_COMPILER_ID:GNU>>:${vectorise_host_code}>"
  "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--extended-lambda;--expt-relaxed-constexpr>")

include_directories(${CMAKE_CURRENT_SOURCE_DIR})

# A library that users link. A shared one exports only what exports.map lists.
function(interlane_add_library target)
  if(INTERLANE_SHARED)
    set(exports ${PROJECT_SOURCE_DIR}/src/exports.map)
    add_library(${target} SHARED)
    target_link_options(${target} PRIVATE LINKER:--version-script=${exports})
    set_target_properties(${target} PROPERTIES LINK_DEPENDS ${exports}
      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
  else()
    add_library(${target} STATIC)
  endif()
  interlane_configure(${target})
  set_target_properties(${target} PROPERTIES VISIBILITY_INLINES_HIDDEN ON)
endfunction()

interlane_add_library(interlane)
add_library(interlane::interlane ALIAS interlane)

target_link_libraries(interlane PUBLIC interlane_core)
target_link_libraries(interlane PRIVATE
  hwy::hwy fmt::fmt Threads::Threads)
target_compile_options(interlane PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-semantic-interposition>)

target_sources(interlane PRIVATE
  base/interruption.cpp
  base/names.cpp
  base/printable.cpp
  base/scanner.cpp
  record/change_text.cpp
  record/field_maker.cpp
  record/leaf_type.cpp
  record/leaves.cpp
  record/matching.cpp
  record/name_patterns.cpp
  record/number_bits.cpp
  record/pieces.cpp
  record/pixel_map.cpp
  record/reshaping.cpp
  record/rules.cpp
  record/schema.cpp
  record/selection.cpp
  record/selection_rules.cpp
  record/selection_text.cpp
  record/text.cpp
  record/typed.cpp
  record/value_change.cpp
  layout/geometry.cpp
  layout/layout.cpp
  layout/rule.cpp
  layout/runs.cpp
  view/arrangement.cpp
  view/dynamic_view.cpp
  view/pyfr.cpp
  view/strided.cpp
  view/typed.cpp
  device/cpu_quota.cpp
  device/call_order.cpp
  device/kept_memory.cpp
  device/vector_streams.cpp
  device/view_place.cpp
  device/lane_width.cpp
  device/host_memory.cpp
  device/scratch.cpp
  device/threads.cpp
  convert/cpu/block_changer.cpp
  convert/cpu/calls.cpp
  convert/cpu/change_kernels.cpp
  convert/cpu/changer.cpp
  convert/cpu/column_change.cpp
  convert/cpu/engine.cpp
  convert/cpu/kernels.cpp
  convert/cpu/merging.cpp
  convert/cpu/panels.cpp
  convert/cpu/prefetch_plan.cpp
  convert/cpu/program.cpp
  convert/cpu/retiling.cpp
  convert/cpu/streaming.cpp
  convert/cuda/changer.cpp
  convert/cuda/engine.cpp
  convert/cuda/number_steps.cpp
  convert/cuda/schedule.cpp
  convert/cuda/stage_choice.cpp
  convert/cuda/table_builder.cpp
  convert/concat.cpp
  convert/converter.cpp
  convert/kept_plans.cpp
  convert/misfit.cpp
  convert/overlap.cpp
  convert/pixel_routes.cpp
  convert/plan.cpp
  convert/routes.cpp
  convert/simd.cpp
  convert/staged_plan.cpp
  convert/staging.cpp
  convert/unused_lanes.cpp
  container/block_to_fill.cpp
  container/buffer.cpp
  container/device_vector.cpp
  container/dynamic_vector.cpp)

# See busy_memory in convert/cpu/simd/memory.hpp.
set(kernel_options -fno-tree-vectorize -fno-tree-slp-vectorize)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND kernel_options -fno-tree-loop-vectorize)
endif()
# Skylake and its successors up to Comet Lake decode a loop anew if a jump in it crosses 32 bytes.
include(CheckCXXCompilerFlag)
check_cxx_compiler_flag(-Wa,-mbranches-within-32B-boundaries INTERLANE_CAN_ALIGN_JUMPS)
if(INTERLANE_CAN_ALIGN_JUMPS)
  list(APPEND kernel_options -Wa,-mbranches-within-32B-boundaries)
endif()
# With every check, GCC 12 takes minutes over the kernels. These options keep the bounds
# checks and those of arithmetic.
if(INTERLANE_SANITIZE MATCHES "address" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  list(APPEND kernel_options
    -fno-sanitize-address-use-after-scope -fno-sanitize=null,alignment,pointer-overflow,object-size,vptr)
endif()
set_source_files_properties(convert/cpu/calls.cpp convert/cpu/kernels.cpp convert/cpu/streaming.cpp
  PROPERTIES COMPILE_OPTIONS "${kernel_options}")
set_source_files_properties(convert/cpu/change_kernels.cpp
  PROPERTIES COMPILE_OPTIONS "-ffp-contract=off;-fno-trapping-math")

if(INTERLANE_HAS_CUDA)
  target_sources(interlane PRIVATE
    base/trace.cpp
    device/cuda_runtime.cpp
    device/empty_kernel.cu
    device/gpus.cpp
    device/sharing.cpp
    device/streams.cpp
    convert/cuda/backend.cpp
    convert/cuda/change_kernels.cu
    convert/cuda/channel.cpp
    convert/cuda/kernels.cu
    convert/cuda/transfer.cpp)
  target_link_libraries(interlane PRIVATE CUDA::cudart_static ${CMAKE_DL_LIBS})
  # The compute capabilities that get machine code, such as 80,90. `native` and `all` name none.
  set(machine_code ${CMAKE_CUDA_ARCHITECTURES})
  list(FILTER machine_code INCLUDE REGEX "^[0-9]+(-real)?$")
  list(TRANSFORM machine_code REPLACE "-real" "")
  list(JOIN machine_code "," machine_code)
  file(CONFIGURE OUTPUT generated/device/machine_code.hpp
    CONTENT "#pragma once
#include <initializer_list>
namespace interlane::detail {
inline constexpr std::initializer_list<int> machine_code_capabilities = {${machine_code}};
}
")
  target_include_directories(interlane PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
else()
  target_sources(interlane PRIVATE
    base/trace_absent.cpp device/cuda_absent.cpp device/sharing_absent.cpp convert/cuda/backend_absent.cpp)
endif()

add_subdirectory(algorithm)
add_subdirectory(ragged)
add_subdirectory(io)
add_subdirectory(arrow)
add_subdirectory(advise)
add_subdirectory(profile)
if(INTERLANE_HAS_MPI)
  add_subdirectory(mpi)
endif()

# The library's objects. $<TARGET_OBJECTS> leaves out those that it takes from other targets.
get_target_property(objects interlane SOURCES)
list(FILTER objects INCLUDE REGEX "TARGET_OBJECTS")
set(INTERLANE_OBJECTS $<TARGET_OBJECTS:interlane> ${objects})
set(INTERLANE_OBJECTS ${INTERLANE_OBJECTS} PARENT_SCOPE)

# The same objects with nothing hidden, and the private headers, for the tests of the insides.
add_library(interlane_internal INTERFACE)
target_include_directories(interlane_internal INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
if(INTERLANE_SHARED)
  add_library(interlane_archive STATIC EXCLUDE_FROM_ALL ${INTERLANE_OBJECTS})
  set_target_properties(interlane_archive PROPERTIES LINKER_LANGUAGE CXX)
  get_target_property(dependencies interlane LINK_LIBRARIES)
  target_link_libraries(interlane_archive PUBLIC interlane_core PRIVATE ${dependencies})
  target_link_libraries(interlane_internal INTERFACE interlane_archive)
else()
  target_link_libraries(interlane_internal INTERFACE interlane)
endif()

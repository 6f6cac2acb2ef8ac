target_sources(interlane PRIVATE
  append.cpp
  batch_gather.cpp
  block_conversion.cpp
  chain_tracer.cpp
  compact.cpp
  for_each.cpp
  in_place.cpp
  indexed_move.cpp
  operands.cpp
  page_plan.cpp
  reorder.cpp
  slot_conversion.cpp
  slot_plan.cpp
  staged_update.cpp
  cpu/block_worker.cpp
  cpu/gap_kernels.cpp
  cpu/gaps.cpp
  cpu/move.cpp
  cpu/numbers.cpp
  cpu/processor.cpp
  cpu/sort.cpp
  cpu/sweep.cpp)

if(INTERLANE_HAS_CUDA)
  target_sources(interlane PRIVATE
    cuda/block_worker.cpp
    cuda/memory.cpp
    cuda/number_kernels.cu
    cuda/processor.cpp
    cuda/record_kernels.cu
    cuda/strips.cpp)
else()
  target_sources(interlane PRIVATE cuda_absent.cpp)
endif()

target_sources(interlane PRIVATE
  adopt.cpp
  csr.cpp
  dynamic_packed.cpp
  interleave.cpp
  pack_cpu.cpp
  sliced_ell.cpp
  state.cpp
  table.cpp
  unpack.cpp
  window.cpp)

if(INTERLANE_HAS_CUDA)
  target_sources(interlane PRIVATE pack_cuda.cpp kernels.cu)
else()
  target_sources(interlane PRIVATE pack_cuda_absent.cpp)
endif()

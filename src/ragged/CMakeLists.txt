target_sources(interlane PRIVATE
  adopt.cpp
  cpu/csr_source.cpp
  cpu/kernels.cpp
  cpu/packer.cpp
  cpu/prefetch.cpp
  cpu/row_copier.cpp
  cpu/sort.cpp
  cpu/struct_source.cpp
  cpu/tiles.cpp
  csr.cpp
  dynamic_packed.cpp
  numbers.cpp
  rows.cpp
  sliced_ell.cpp
  state.cpp
  table.cpp
  unpack.cpp
  window.cpp)

if(INTERLANE_HAS_CUDA)
  target_sources(interlane PRIVATE pack_cuda.cpp kernels.cu row_kernels.cu)
else()
  target_sources(interlane PRIVATE cuda_absent.cpp)
endif()

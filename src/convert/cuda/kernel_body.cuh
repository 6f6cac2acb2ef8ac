#pragma once

// Gives the phases in phases.hpp the GPU's memories and barriers.

#include "convert/cuda/early_launch.cuh"
#include "convert/cuda/phases.hpp"
#include "device/cuda_runtime.hpp"
#include "interlane/device/prefetch.hpp"

namespace interlane::detail::cuda {

extern __shared__ __align__(line_bytes) unsigned char shared_bytes[];

/// The built-in type that CUDA's load and store functions take for `Size` bytes.
template <std::size_t Size>
using built_in =
    std::conditional_t<Size == 16, uint4, std::conditional_t<Size == 8, uint2, unsigned_of<Size>>>;

template <class To, class From>
__device__ To same_bits(const From& from) {
  To to;
  memcpy(&to, &from, sizeof to);
  return to;
}

template <bool LongTable>
struct gpu_memory {
  /// The address of shared memory. It goes through a shuffle to stay in a register: nvcc 13.0 would
  /// otherwise read it from a special register again in each loop.
  u32 shared_base = __shfl_sync(~0U, static_cast<u32>(__cvta_generic_to_shared(shared_bytes)), 0);

  /// Chooses the cache through which batches and moves are read. Warp-uniform parameter reads use a
  /// tiny constant cache, which a dozen moves overflow on an H100. Adding threadIdx.y, which is 0
  /// but not known to be, selects the indexed constant cache of 2 KiB instead. Both refill from a
  /// cache that 16 multiprocessors share, too slowly for a long table. The empty asm hides that
  /// such a table is a parameter, so that it is read as global memory.
  template <class T>
  __device__ const T* in_bulk(const T* items) const {
    if constexpr (LongTable) asm("" : "+l"(items));
    return items + (LongTable ? 0 : threadIdx.y);
  }

  __device__ void prefetch_global(u64 address, u32 bytes) const { prefetch_run(address, bytes); }
  template <class T>
  __device__ T load_global(u64 address) const {
    return same_bits<T>(__ldg(reinterpret_cast<const built_in<sizeof(T)>*>(address)));
  }
  template <class T>
  __device__ void store_global(u64 address, T value) const {
    using word = built_in<sizeof(T)>;
    __stwb(reinterpret_cast<word*>(address), same_bits<word>(value));
  }
  template <class T>
  __device__ T load_shared(u32 address) const {
    return *static_cast<const T*>(__cvta_shared_to_generic(shared_base + address));
  }
  template <class T>
  __device__ void store_shared(u32 address, T value) const {
    *static_cast<T*>(__cvta_shared_to_generic(shared_base + address)) = value;
  }
};

/// A launch copies all of its parameters, so short tables get kernels of their own.
template <std::size_t Bytes>
struct sized_table {
  table head;
  unsigned char arrays[Bytes - sizeof(table)];
};

inline constexpr std::size_t small_table_bytes = 1024;
inline constexpr std::size_t medium_table_bytes = 3072;

template <extra Extra, std::size_t Bytes>
__device__ __forceinline__ void run_phases(const sized_table<Bytes>& work) {
  // Reading it from lane 0 tells the compiler that the warp's lanes agree on it.
  const u32 warp = __shfl_sync(~0U, threadIdx.x / warp_lanes, 0);
  thread_context self(work.head, blockIdx.x, warp, threadIdx.x % warp_lanes);
  gpu_memory<Bytes == largest_table_bytes> memory;
  await_earlier_kernels();
  if constexpr (Extra == extra::changes) prefetch_phase(memory, self, blockIdx.x);
  if (self.part.loads + self.part.clears != 0) {
    load_phase(memory, self);
    __syncthreads();
  }
  move_phase<Extra>(memory, self);
  if (self.part.stores == 0) return;
  __syncthreads();
  store_phase(memory, self);
}

template <class Parameter>
void start_kernel(void (*kernel)(Parameter), const void* parameter, const launch_shape& shape,
                  cuda_stream stream) {
  check_cuda(
      launch_early(kernel, parameter, shape.blocks, shape.threads, shape.shared_bytes, stream),
      "launch a conversion");
}

/// In change_kernels.cu.
void start_changing_kernel(const table& work, std::size_t bytes, const launch_shape& shape,
                           cuda_stream stream);

}  // namespace interlane::detail::cuda

#pragma once

struct CUstream_st;  // NOLINT(readability-identifier-naming): CUDA's own name

namespace interlane {

/// The same type as cudaStream_t, without CUDA's headers.
using cuda_stream = CUstream_st*;

/// Whether this build has CUDA, and the machine has a driver and a GPU for it.
bool cuda_available();

namespace detail {
/// The threads in a warp of every NVIDIA GPU.
inline constexpr unsigned warp_lanes = 32;
/// The unit in which its caches and global memory exchange data.
inline constexpr unsigned sector_bytes = 32;
}  // namespace detail

}  // namespace interlane

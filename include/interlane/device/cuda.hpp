#pragma once

#include <string>

struct CUstream_st;  // NOLINT(readability-identifier-naming): CUDA's own name

namespace interlane {

/// The same type as cudaStream_t, without CUDA's headers.
using cuda_stream = CUstream_st*;

/// Whether this build has CUDA, and its kernels run on the calling thread's current GPU.
bool cuda_available();

/// Why they do not, or nothing if they do.
std::string cuda_unavailable_reason();

/// Throws device_error with that reason, if there is one.
void require_cuda();

namespace detail {
/// The threads in a warp of every NVIDIA GPU.
inline constexpr unsigned warp_lanes = 32;
/// The unit in which its caches and global memory exchange data.
inline constexpr unsigned sector_bytes = 32;
}  // namespace detail

}  // namespace interlane

#pragma once

/// Marks a function for both the CPU and the GPU. It is empty for a compiler without GPU code.
#if defined(__CUDACC__) || defined(__HIPCC__)
#define INTERLANE_HOST_DEVICE __attribute__((host)) __attribute__((device))
#else
#define INTERLANE_HOST_DEVICE
#endif

#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
#define INTERLANE_DETAIL_ON_DEVICE
#define INTERLANE_DETAIL_UNROLL _Pragma("unroll")
#else
#define INTERLANE_DETAIL_UNROLL
#endif

/// For the steps from `v[i]` to an address. Only once they are inlined can a compiler drop the
/// members that are not used. Without optimisation that would only slow the compiler.
#if defined(__OPTIMIZE__) || defined(__CUDACC__) || defined(__HIPCC__)
#define INTERLANE_DETAIL_INLINE INTERLANE_HOST_DEVICE inline __attribute__((always_inline))
#else
#define INTERLANE_DETAIL_INLINE inline
#endif

/// Precedes a template that calls the user's code, which may exist on one side only.
#ifdef __NVCC__
#define INTERLANE_DETAIL_CALLS_USER_CODE _Pragma("nv_exec_check_disable")
#else
#define INTERLANE_DETAIL_CALLS_USER_CODE
#endif

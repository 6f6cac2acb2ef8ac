#pragma once

// Source text that clang reads before a user's header.

#include <string_view>

namespace interlane::detail {

/// CUDA's marks, of which only the alignments bear on a struct.
inline constexpr std::string_view cuda_marks = R"(
#define __host__
#define __device__
#define __global__
#define __shared__
#define __constant__
#define __managed__
#define __grid_constant__
#define __noinline__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __cluster_dims__(...)
#define __maxnreg__(count)
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __builtin_align__(bytes) __align__(bytes)
)";

/// What `nvcc -arch=sm_90 --extended-lambda --expt-relaxed-constexpr` defines or has built in.
inline constexpr std::string_view nvcc_macros = R"(
#define __CUDACC__ 1
#define __NVCC__ 1
#define __CUDACC_VER_MAJOR__ (CUDART_VERSION / 1000)
#define __CUDACC_VER_MINOR__ (CUDART_VERSION % 1000 / 10)
#define __CUDACC_VER_BUILD__ 0
#define __CUDA_ARCH_LIST__ 900
#define __CUDACC_EXTENDED_LAMBDA__ 1
#define __CUDACC_RELAXED_CONSTEXPR__ 1
#define __nv_is_extended_device_lambda_closure_type(...) false
#define __nv_is_extended_host_device_lambda_closure_type(...) false
#define __nv_is_extended_device_lambda_with_preserved_return_type(...) false
)";

/// On a machine without a CUDA toolkit, this stands in for each of `stood_in_headers`. It has the
/// types that records are made of, with the sizes and alignments of CUDA's programming guide.
inline constexpr std::string_view toolkit_stand_in = R"(
#ifndef INTERLANE_TOOLKIT_STAND_IN
#define INTERLANE_TOOLKIT_STAND_IN
#define CUDA_VERSION 13000
#define CUDART_VERSION 13000
#if __has_include(<cmath>)
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <new>
#endif

#define INTERLANE_VECTORS(name, T)                                       \
  struct name##1 { T x; };                                               \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                     \
  struct name##3 { T x, y, z; };                                         \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  name##1 make_##name##1(T);                                             \
  name##2 make_##name##2(T, T);                                          \
  name##3 make_##name##3(T, T, T);                                       \
  name##4 make_##name##4(T, T, T, T);
#define INTERLANE_WIDE_VECTORS(name, T)               \
  INTERLANE_VECTORS(name, T)                          \
  struct alignas(16) name##4_16a { T x, y, z, w; };   \
  struct alignas(32) name##4_32a { T x, y, z, w; };
INTERLANE_VECTORS(char, signed char)
INTERLANE_VECTORS(uchar, unsigned char)
INTERLANE_VECTORS(short, short)
INTERLANE_VECTORS(ushort, unsigned short)
INTERLANE_VECTORS(int, int)
INTERLANE_VECTORS(uint, unsigned)
INTERLANE_VECTORS(float, float)
INTERLANE_WIDE_VECTORS(long, long)
INTERLANE_WIDE_VECTORS(ulong, unsigned long)
INTERLANE_WIDE_VECTORS(longlong, long long)
INTERLANE_WIDE_VECTORS(ulonglong, unsigned long long)
INTERLANE_WIDE_VECTORS(double, double)

struct dim3 {
  unsigned x, y, z;
  constexpr dim3(unsigned across = 1, unsigned down = 1, unsigned deep = 1)
      : x(across), y(down), z(deep) {}
};
extern const uint3 threadIdx, blockIdx;
extern const dim3 blockDim, gridDim;
extern const int warpSize;
enum cudaError { cudaSuccess };
using cudaError_t = cudaError;
using cudaStream_t = struct CUstream_st*;
using cudaEvent_t = struct CUevent_st*;
using cudaArray_t = struct cudaArray*;
using cudaTextureObject_t = unsigned long long;
using cudaSurfaceObject_t = unsigned long long;
#endif
)";

inline constexpr const char* stood_in_headers[] = {
    "cuda.h",         "cuda_runtime.h",     "cuda_runtime_api.h",
    "vector_types.h", "vector_functions.h", "device_launch_parameters.h"};

/// The same for a header of 16-bit floats, given the type's name and its usual short one.
inline constexpr std::string_view narrow_float_stand_in = R"(
#pragma once
#include <cuda_runtime.h>
struct {0}_raw {{ unsigned short x; }};
struct {0} {{
  {0}() = default;
  {0}(float);
  operator float() const;
 private:
  unsigned short bits_;
}};
struct alignas(4) {0}2 {{ {0} x, y; }};
using {1} = {0};
using {1}2 = {0}2;
)";

/// All that interlane's own headers need of Thrust.
inline constexpr std::string_view thrust_stand_in = R"(
#pragma once
#define THRUST_NAMESPACE_BEGIN namespace thrust {
#define THRUST_NAMESPACE_END }
)";

}  // namespace interlane::detail

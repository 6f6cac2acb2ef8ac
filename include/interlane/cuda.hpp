#pragma once

// Everything in interlane.hpp, and what needs nvcc: for_each as a kernel, warp_load and warp_store.

#include "interlane/interlane.hpp"

#ifdef __CUDACC__
#include "interlane/algorithm/for_each_cuda.cuh"
#include "interlane/algorithm/warp.cuh"
#endif

#pragma once

// Everything in interlane.hpp, and what needs nvcc: for_each and tune as kernels, warp_load and
// warp_store.

#include "interlane/interlane.hpp"

#ifdef __CUDACC__
#include "interlane/advise/tune_cuda.cuh"
#include "interlane/algorithm/for_each_cuda.cuh"
#include "interlane/algorithm/warp.cuh"
#endif

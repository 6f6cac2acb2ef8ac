#pragma once

// Everything in interlane.hpp, and what needs nvcc: for_each, update and its kin, tune, keys and
// predicates as kernels, reduce_each_on_gpu, warp_load, warp_store and stage.

#include "interlane/interlane.hpp"

#ifdef __CUDACC__
#include "interlane/advise/tune_cuda.cuh"
#include "interlane/algorithm/for_each_cuda.cuh"
#include "interlane/algorithm/structs_cuda.cuh"
#include "interlane/algorithm/typed_cuda.cuh"
#include "interlane/algorithm/warp.cuh"
#include "interlane/ragged/for_each_cuda.cuh"
#include "interlane/ragged/reduce_cuda.cuh"
#include "interlane/ragged/stage.cuh"
#endif

#pragma once

// The containers, convert(), and the algorithms that call a function on each record, on the CPU and
// with nvcc on the GPU. It compiles several times as fast as cuda.hpp, which has everything.

#include "interlane/algorithm/for_each.hpp"
#include "interlane/algorithm/threaded.hpp"
#include "interlane/container/device_vector.hpp"
#include "interlane/core.hpp"

#ifdef __CUDACC__
#include "interlane/algorithm/for_each_cuda.cuh"
#include "interlane/algorithm/structs_cuda.cuh"
#endif

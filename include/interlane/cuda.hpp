#pragma once

// Everything in interlane.hpp, and what needs nvcc: for_each as a kernel, warp_load and warp_store,
// and iterators that Thrust knows to be on the device.

#include "interlane/interlane.hpp"

#ifdef __CUDACC__

#include <thrust/iterator/iterator_traits.h>

#include "interlane/algorithm/for_each_cuda.cuh"
#include "interlane/algorithm/warp.cuh"

template <class T, class Layout>
struct thrust::iterator_system<
    interlane::detail::record_iterator<T, Layout, interlane::detail::reference_role::loose>> {
  using type = thrust::device_system_tag;
};

#endif

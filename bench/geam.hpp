#pragma once

#include "measure.hpp"

namespace interlane::bench {

/// cuBLAS's matrix transposition, for `aos` and `soa` of nothing but f32 or nothing but f64. cuBLAS
/// is loaded on first use, and the action is empty if it is not installed.
action cublas_geam(const dynamic_view& from, const dynamic_view& to, cuda_stream stream);

}  // namespace interlane::bench

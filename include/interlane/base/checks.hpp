#pragma once

// Checks for code that runs on the host and on the device.

#include <cassert>

#include "interlane/base/annotations.hpp"
#include "interlane/base/error.hpp"

/// Stops the program in builds without NDEBUG. HIP's own assert() needs its run-time headers.
#if defined(__HIP_DEVICE_COMPILE__) && !defined(NDEBUG)
#define INTERLANE_DETAIL_ASSERT(condition, message) ((condition) ? void() : __builtin_trap())
#else
#define INTERLANE_DETAIL_ASSERT(condition, message) assert((condition) && (message))
#endif

namespace interlane::detail {

/// Throws argument_error on the host. The device cannot throw, so there it only asserts.
INTERLANE_HOST_DEVICE inline void require([[maybe_unused]] bool condition,
                                          [[maybe_unused]] const char* fault) {
#ifdef INTERLANE_DETAIL_ON_DEVICE
  INTERLANE_DETAIL_ASSERT(condition, fault);
#else
  if (!condition) throw argument_error(fault);
#endif
}

/// Eigen's rows, blocks and maps have data() and size() as an array does, but may skip values.
template <class Array>
void require_no_gaps([[maybe_unused]] const Array& values) {
  if constexpr (requires { values.innerStride(); }) {
    const bool outer_follows =
        values.outerSize() == 1 || values.outerStride() == values.innerSize();
    require(values.size() <= 1 || (values.innerStride() == 1 && outer_follows),
            "these values have gaps between them; copy them to a plain array");
  }
}

}  // namespace interlane::detail

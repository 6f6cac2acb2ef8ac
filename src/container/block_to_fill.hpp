#pragma once

// Memory for a result, which need not be cleared first since all its values are about to be
// written.

#include <cstddef>
#include <memory>

#include "interlane/container/dynamic_vector.hpp"
#include "interlane/device/cuda.hpp"
#include "layout/geometry.hpp"

namespace interlane::detail {

/// For `count` records. All but their values is zero, and a large block is used again once it is
/// free, since the system takes longer to supply fresh pages than we take to fill them.
std::shared_ptr<std::byte> host_block_to_fill(const geometry& shape, std::size_t count);

/// The same on either device. On a GPU it is from the pool of `buffer`, in the order of the stream.
dynamic_vector vector_to_fill(const shared_geometry& shape, std::size_t count, device where,
                              cuda_stream stream);

}  // namespace interlane::detail

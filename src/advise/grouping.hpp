#pragma once

// Layouts made for some kernels, from which fields they use together.

#include <cstddef>
#include <span>

#include "advise/model.hpp"

namespace interlane::detail {

/// Whether two layouts of a record put everything in the same places, as `soa` and `columns` may.
bool differ_only_in_name(const geometry& a, const geometry& b);

bool are_all_linear(std::span<const kernel_use> kernels);

/// A group for the fields that the same kernels use.
layout group_by_use(const schema& record, std::span<const kernel_use> kernels);

/// The groups, in tiles of `width`, with the least predicted time that a local search finds. Its
/// effort is bounded, so for a record of thousands of leaves it tries only a few.
layout search_groups(const schema& record, std::size_t count, std::span<const kernel_use> kernels,
                     const gpu_constants& gpu, std::size_t width);

}  // namespace interlane::detail

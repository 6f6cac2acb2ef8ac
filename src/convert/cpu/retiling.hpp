#pragma once

// Tiles that do not line up cut the records into pieces, in a pattern that repeats. Each piece is
// bound once, and then copied in several periods:
//
//   source        |0 1 2 3|4 5 6 7|8 9 a b|   |0 1 2 3|...
//   destination   |0 1 2 3 4 5|6 7 8 9 a b|   |0 1 2 3 ...
//   pieces        |   A   | B | C |   D   |   |   A   |...

#include <cstddef>
#include <span>

#include "convert/cpu/calls.hpp"

namespace interlane::detail::cpu {

/// Converts the whole periods among `count` records, about `block_records` at a time. Returns how
/// many records that was, which is 0 for sides that gain nothing by it.
std::size_t retile(const kernel_set& kernels, const step_list& copies, const records& from,
                   const records& to, std::size_t count, std::size_t block_records,
                   std::span<const std::size_t> prefetched_groups);

}  // namespace interlane::detail::cpu

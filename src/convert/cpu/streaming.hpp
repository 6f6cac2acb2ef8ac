#pragma once

// Large data is converted a block at a time into one of two images: buffers in the cache that have
// the destination's layout. Meanwhile the other image is streamed, that is copied to the
// destination in whole lines with non-temporal stores, and a later block of the source is
// prefetched:
//
//   source   ... | block n | block n+1 |        prefetch n+1, convert n, stream n-1
//   images       |    n    |    n-1    |

#include <cstddef>
#include <span>
#include <vector>

#include "convert/cpu/calls.hpp"
#include "convert/cpu/tuning.hpp"
#include "interlane/base/function_ref.hpp"

namespace interlane::detail::cpu {

/// The source's groups of which most lines are read.
std::vector<std::size_t> dense_groups(const routing& routes);

/// The fewest records that are whole tiles and whole lines in each group.
std::size_t whole_line_records(const geometry& shape);

/// The most records in a block whose image can be placed so that no segment's store crosses a page
/// boundary. Such a store is slow on any processor, and on some it waits for every streamed store
/// before it. It is 0 if the record's size is a multiple of a segment's, since the stores are then
/// mostly aligned.
std::size_t unsplit_records(const geometry& to);

/// Converts `blocks` blocks of one shape. In each group of the destination a block must be whole
/// tiles and whole lines, and the line before the first block must be converted already.
void stream_blocks(const kernel_set& kernels, const step_list& steps, block shape,
                   std::size_t blocks, const records& from, const records& to,
                   std::span<const std::size_t> prefetched_groups, const block_sizes& sizes);

/// The same with the caller's own code, which converts block `n` into an image while it takes lines
/// from the work. A destination without bases has images without any, so this only prefetches.
using block_converter = function_ref<void(std::size_t n, const records& image, memory_work&)>;
void stream_blocks(const kernel_set& kernels, std::size_t block_records, std::size_t blocks,
                   const records& from, const records& to,
                   std::span<const std::size_t> prefetched_groups, const block_sizes& sizes,
                   block_converter convert);

/// A memcpy with non-temporal stores.
void stream_bytes(const kernel_set& kernels, std::byte* to, const std::byte* from,
                  std::size_t bytes);

}  // namespace interlane::detail::cpu

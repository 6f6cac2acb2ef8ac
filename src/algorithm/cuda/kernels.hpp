#pragma once

// Launchers of the algorithms' kernels. They throw device_error if CUDA refuses.

#include <cstddef>
#include <cstdint>

#include "algorithm/numbers.hpp"
#include "algorithm/page_space.hpp"
#include "interlane/algorithm/strips.hpp"

namespace interlane::detail::cuda {

// On numbers, as in `processor`.

key_range find_range(const number_list& keys, cuda_stream stream);
bool are_distinct_below(const number_list& indices, std::size_t limit, cuda_stream stream);
ordering sort_keys(const number_list& keys, const key_range& range, cuda_stream stream);
void decode_keys(const number_list& digits, std::uint64_t least, const number_list& keys,
                 cuda_stream stream);
void find_bin_offsets(const number_list& digits, std::uint64_t least, const number_list& offsets,
                      cuda_stream stream);

// On records.

/// Some bytes of each record, on their way through shared memory.
struct indexed_move {
  std::uint64_t count;
  number_list from_indices;
  number_list to_indices;
  strip_rows rows;
  strip_side from;
  strip_side to;
};

void launch_move(const indexed_move& work, cuda_stream stream);

/// Where one side has a long route's bytes, by the layout formula.
struct span_side {
  std::byte* base;
  std::ptrdiff_t tile_stride;
  std::size_t width;
  std::size_t first;
  number_list indices;
};

/// A route of kilobytes, such as an image, which coalesces as it is.
struct indexed_span {
  std::size_t count;
  std::size_t bytes;
  span_side from;
  span_side to;
};

void load_span_kernel();
void launch_span_move(const indexed_span& work, cuda_stream stream);

/// Keeps the records whose number in the mask is not zero, or else those where it is.
void launch_masked(const compaction& work, const strip_launch& shape, const number_list& mask,
                   bool marked);

// On pages, as in `block_worker`.

void load_page_kernels();
void launch_page_writes(const page_space& space, std::size_t first_tile, std::size_t tiles,
                        cuda_stream stream);
void launch_page_moves(const page_space& space, const chain_list& chains, cuda_stream stream);

}  // namespace interlane::detail::cuda

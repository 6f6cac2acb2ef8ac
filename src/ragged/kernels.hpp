#pragma once

// The GPU's steps in packing. Each only launches, and throws device_error if CUDA refuses.

#include <cstddef>
#include <cstdint>

#include "interlane/device/cuda.hpp"
#include "ragged/csr.hpp"
#include "ragged/format.hpp"
#include "ragged/window.hpp"

namespace interlane::detail::cuda {

/// The type of CUDA's 64-bit atomics.
using counter = unsigned long long;

struct pack_job {
  const csr_arrays* lists;
  field_array fields;
  tile_shape shape;
  std::size_t count;
  cuda_stream stream;
};

struct survey_sums {
  counter words;
  counter unsorted_words;
  counter first_fault_inverted;  ///< The first record with bad offsets, so that zero means none.
};

struct list_totals {
  counter values;
  counter longest;
};

/// The sums and totals must be zero beforehand. Each record's key goes to `keys`.
void launch_survey(const pack_job& job, survey_sums* sums, list_totals* totals, key_range* ranges,
                   std::uint64_t* keys);

/// What is sorted: a record's window, how much shorter than the longest it is, and its place in
/// the window, from the high bits to the low.
struct sort_key_format {
  std::size_t window;
  std::uint32_t most;
  unsigned place_bits;
  unsigned key_bits;
  unsigned window_bits;
};

/// CUB's needs for launch_sort() and launch_sections().
std::size_t workspace_bytes(const pack_job& job, const sort_key_format& format);

struct workspace {
  std::byte* data;
  std::size_t bytes;
};

/// `keys` and `spare` have room for a number a record.
void launch_sort(const pack_job& job, const sort_key_format& format, std::uint64_t* keys,
                 std::uint64_t* spare, workspace work, std::int32_t* to_index,
                 std::int32_t* to_slot);

void launch_sections(const pack_job& job, const std::int32_t* to_index, workspace work,
                     std::int64_t* sections);

void launch_interleave(const pack_job& job, const std::int32_t* to_index,
                       const std::int64_t* sections, std::byte* tiles, std::size_t bytes);

}  // namespace interlane::detail::cuda

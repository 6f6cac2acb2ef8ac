#pragma once

// The GPU's steps in packing. Each only launches, and throws device_error if CUDA refuses.

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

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
  bool shares_offsets;  ///< Whether all lists have one array of them, as a matrix's do.
};

/// The GPU sums the spreads (see length_survey) for this many of the smallest window sizes itself,
/// so that the host has few ranges to fetch.
inline constexpr unsigned surveyed_spreads = 3;
inline constexpr std::size_t records_per_range = survey_block << surveyed_spreads;

struct survey_sums {
  counter words;
  counter unsorted_words;
  counter spreads[surveyed_spreads];
  counter first_fault_inverted;  ///< The first record with bad offsets, so that zero means none.
};

struct list_totals {
  counter values;
  counter longest;
};

/// The sums and totals must be zero beforehand. Each record's key goes to `keys`.
void launch_survey(const pack_job& job, survey_sums* sums, list_totals* totals, word_range* ranges,
                   std::uint32_t* keys);

/// Returns at least that many bytes on the GPU, which may be those of its last call.
using workspace = std::function<std::byte*(std::size_t bytes)>;

void launch_sort(const pack_job& job, const std::uint32_t* keys, word_range range,
                 std::size_t window, const workspace& work, std::int32_t* to_index,
                 std::int32_t* to_slot);

/// `falling` promises that within each run of that many slots, no list has more words than it has
/// in the slot before. 1 promises nothing.
void launch_sections(const pack_job& job, const std::int32_t* to_index, std::size_t falling,
                     const workspace& work, std::int64_t* sections);

/// Loads the kernels and returns the workspace for tiles of this size, after which
/// launch_interleave() needs no memory.
std::byte* prepare_interleave(std::size_t tile_bytes, const workspace& work);

void launch_interleave(const pack_job& job, const std::int32_t* to_index,
                       const std::int64_t* sections, std::byte* prepared,
                       std::span<std::byte> tiles);

}  // namespace interlane::detail::cuda

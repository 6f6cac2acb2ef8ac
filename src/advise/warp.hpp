#pragma once

// The hardware's rules for one warp, which Nsight Compute's counters confirm on an H100.

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "advise/workload.hpp"
#include "interlane/advise/explain.hpp"

namespace interlane::detail {

inline constexpr std::size_t shared_banks = 32;
inline constexpr std::size_t bank_bytes = 4;

/// Clustered lanes pick among this many records.
inline constexpr std::size_t cluster_records = 1024;

using lane_values = std::array<std::size_t, warp_lanes>;

/// One instruction, in which each lane moves `size` aligned bytes. No lane's address is below that
/// of the lane before it.
struct request {
  lane_values addresses;
  std::size_t size;

  /// How many aligned stretches of `unit` bytes, a power of two, it touches.
  std::size_t distinct(std::size_t unit) const;

  /// Lanes go through the banks in phases of this many.
  std::size_t phase_lanes() const;

  /// How many different words the phase from lane `first` asks of each bank.
  std::array<std::size_t, shared_banks> bank_words(std::size_t first) const;

  std::size_t bank_passes() const;
};

/// A leaf that every lane loads, in requests of `piece` bytes.
struct leaf_load {
  lane_values addresses;
  std::size_t size;
  std::size_t piece;
};

/// Throws argument_error if the numbers are out of range.
leaf_load load_of(const strided_load& load);

/// The records that the lanes of the `warp`th warp take. Random ones rise by thousands, and those
/// of four warps have every remainder by 128, so that every alignment occurs.
lane_values records_of_warp(access_order order, std::size_t warp, std::size_t stride = 2);

/// `starts` has the address of each group.
std::vector<leaf_load> loads_of(const geometry& shape, std::span<const std::size_t> starts,
                                std::span<const std::size_t> leaves, const lane_values& records);

/// How many aligned stretches of `unit` bytes they touch together.
std::size_t count_distinct(std::span<const leaf_load> loads, std::size_t unit);

warp_cost cost_of(std::span<const leaf_load> loads);

}  // namespace interlane::detail

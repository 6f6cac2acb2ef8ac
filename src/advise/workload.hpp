#pragma once

// From the names in a kernel_pattern to the load and store instructions of its threads.

#include <cstddef>
#include <span>
#include <vector>

#include "interlane/advise/kernel_pattern.hpp"
#include "interlane/device/cuda.hpp"
#include "interlane/layout/formula.hpp"
#include "layout/geometry.hpp"

namespace interlane::detail {

/// Four sectors, which have one tag.
inline constexpr std::size_t gpu_line_bytes = 128;
/// The widest load or store before sm_100.
inline constexpr std::size_t widest_access = 16;
/// As in for_each.
inline constexpr std::size_t block_threads = 256;

/// Of a stride, and of visits.
inline constexpr std::size_t most_repeats = 1'000'000'000;

constexpr bool is_weight(double weight) { return weight >= 1e-9 && weight <= 1e12; }

/// The indices of the leaves that a selection takes, in order and each once. It may use the name
/// `all`. Throws argument_error for a record of more leaves than the model can follow.
std::vector<std::size_t> chosen_leaves(const schema& record, const selection& fields);

/// A kernel_pattern with its names looked up.
struct kernel_use {
  std::vector<std::size_t> read = {};  ///< Leaves, in order.
  std::vector<std::size_t> written = {};
  access_order order = access_order::linear;
  double weight = 1;
  std::size_t visits = 1;
  std::size_t stride = 1;  ///< 1 unless the order is `strided`.

  /// Whether its stores go to each thread's own record, and not to those that it reads.
  bool writes_apart() const { return visits > 1 || order == access_order::uniform; }

  /// The leaves that are read or written, in order.
  std::vector<std::size_t> touched() const;
};

kernel_use resolve(const schema& record, const kernel_pattern& kernel);

/// The bytes that one instruction moves of a leaf. A thread takes a leaf in pieces of its
/// alignment, and byte by byte where a packed struct may misalign it, as `v[i].x` does.
std::size_t piece_bytes(const geometry& shape, std::size_t leaf);

/// How many instructions a thread needs for these leaves.
std::size_t count_pieces(const geometry& shape, std::span<const std::size_t> leaves);

/// Where a leaf lies in a layout. Finding that takes a search, so loops over records keep one.
struct placed_leaf : leaf_place {
  placed_leaf(const geometry& shape, std::size_t leaf);

  /// Where record `i` has it, from the start of its group.
  std::size_t offset_of(std::size_t i) const {
    return offset + lane_offset(i, width, tile_stride, size);
  }

  std::size_t size;
  std::size_t width;
  std::ptrdiff_t tile_stride;
};

/// One kernel on records in one layout.
struct trial {
  shared_geometry shape;
  kernel_use kernel;
  std::size_t count = 0;
};

}  // namespace interlane::detail

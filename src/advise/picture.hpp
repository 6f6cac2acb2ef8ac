#pragma once

// What the terminal and the page draw of one warp. A row of the picture is a 128-byte line, so its
// quarters are the sectors and its 32 words are the banks.

#include <array>
#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "advise/warp.hpp"

namespace interlane::detail {

struct byte_picture {
  static constexpr int none = -1;

  int lane = none;  ///< The first that loads it.
  int leaf = none;  ///< Whose byte it is, for any record.

  friend bool operator==(const byte_picture&, const byte_picture&) = default;
};

struct line_picture {
  std::size_t address;
  std::array<byte_picture, gpu_line_bytes> bytes = {};

  /// Whether a lane loads any of the sector that holds this byte.
  bool fetches(std::size_t byte) const;
};

struct picture_state {
  warp_cost cost;
  std::vector<line_picture> lines = {};  ///< The first 32 that the warp touches.
  std::size_t lines_left_out = 0;
  std::size_t distinct_bytes = 0;
  std::size_t narrowest_piece = widest_access;
  /// For the phase with the worst conflict, how many different words it asks of each bank.
  std::array<std::size_t, shared_banks> bank_words = {};

  std::string caption = {};           ///< What follows "Each lane loads".
  std::optional<schema> record = {};  ///< It names the leaves, if there are any.

  /// The share of the distinct sectors, from 0 to 100.
  double percent_of_distinct_used() const;
};

picture_state picture_of(const strided_load& load);
picture_state picture_of(const geometry& shape, std::span<const std::size_t> leaves,
                         access_order order, std::size_t stride = 2);

}  // namespace interlane::detail

#pragma once

// Chooses the sort window. Records are ordered by their key: the number of words in all their
// lists.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace interlane::detail {

/// The smallest window that is picked.
inline constexpr unsigned survey_block = 256;
/// The padding of unsorted records is estimated as if for this many lanes.
inline constexpr unsigned survey_lanes = 32;

struct word_range {
  std::uint32_t least;
  std::uint32_t most;
};

/// One pass over the lengths. The CPU and the GPU find the same, and so pack alike.
struct length_survey {
  /// A window's spread is its largest key minus its least. Entry k is the sum of the spreads of all
  /// windows of `survey_block << k` records. The CPU leaves this empty.
  std::vector<std::size_t> spreads = {};
  std::vector<word_range> ranges = {};  ///< Of each window of the next size after those.
  std::size_t words = 0;                ///< Of all lists.
  std::size_t unsorted_words = 0;       ///< The same, with the padding of unsorted tiles.
};

/// The window for `asked`, which is as in pack_options.
std::size_t choose_window(std::size_t asked, std::size_t count, std::size_t lanes,
                          const length_survey& survey);

inline word_range join_ranges(word_range a, word_range b) {
  return {std::min(a.least, b.least), std::max(a.most, b.most)};
}

}  // namespace interlane::detail

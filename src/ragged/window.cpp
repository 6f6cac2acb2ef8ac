#include "ragged/window.hpp"

#include <algorithm>

namespace interlane::detail {
namespace {

/// A record moves less than a window, and 32 signed bits hold how far.
constexpr std::size_t max_window = std::size_t{1} << 31;

/// A window may cost this share of the lists' words more than sorting everything. Larger windows
/// save little, and scatter both the packer's reads and the results of a kernel.
constexpr std::size_t tolerance_divisor = 50;

/// Sorted tiles cover a window's keys without overlap, so whatever the keys, the window's padding
/// is at most its range for each lane but one. Entry `k` is for a window of `survey_block << k`.
std::vector<std::size_t> padding_bounds(std::vector<key_range> ranges, std::size_t lanes) {
  std::vector<std::size_t> bounds;
  for (;;) {
    std::size_t spread = 0;
    for (const key_range& range : ranges) spread += range.most - range.least;
    bounds.push_back(spread * (lanes - 1));
    if (ranges.size() == 1) return bounds;
    const std::size_t last = ranges.size() - 1;
    for (std::size_t i = 0; i <= last; i += 2)
      ranges[i / 2] = join_ranges(ranges[i], ranges[std::min(i + 1, last)]);
    ranges.resize(last / 2 + 1);
  }
}

std::size_t default_window(std::size_t count, std::size_t lanes, const length_survey& survey) {
  const std::size_t tolerance = survey.words / tolerance_divisor;
  if (count <= lanes || survey.unsorted_words - survey.words <= tolerance) return 1;
  const std::vector<std::size_t> bounds = padding_bounds(survey.ranges, lanes);
  std::size_t level = 0;
  while (bounds[level] > bounds.back() + tolerance) ++level;
  return std::size_t{survey_block} << level;
}

}  // namespace

key_range join_ranges(key_range a, key_range b) {
  return {std::min(a.least, b.least), std::max(a.most, b.most)};
}

std::size_t choose_window(std::size_t asked, std::size_t count, std::size_t lanes,
                          const length_survey& survey) {
  if (count == 0) return 1;
  return std::min({asked == 0 ? default_window(count, lanes, survey) : asked, count, max_window});
}

}  // namespace interlane::detail

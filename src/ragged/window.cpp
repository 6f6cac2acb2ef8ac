#include "ragged/window.hpp"

#include <algorithm>

namespace interlane::detail {
namespace {

/// Sorting moves a record by less than a window, and that distance is stored in 32 signed bits.
constexpr std::size_t max_window = std::size_t{1} << 31;

/// The chosen window may pad more than a full sort does, by at most 1/50 of the lists' words.
/// Larger windows save little, and scatter both the packer's reads and the results of a kernel.
constexpr std::size_t tolerance_divisor = 50;

/// The survey's spreads, up to a window that holds every record.
std::vector<std::size_t> all_spreads(const length_survey& survey) {
  std::vector<std::size_t> spreads = survey.spreads;
  for (std::vector<word_range> ranges = survey.ranges;;) {
    std::size_t& spread = spreads.emplace_back();
    for (const word_range& range : ranges) spread += range.most - range.least;
    if (ranges.size() == 1) return spreads;
    const std::size_t last = ranges.size() - 1;
    for (std::size_t i = 0; i <= last; i += 2)
      ranges[i / 2] = join_ranges(ranges[i], ranges[std::min(i + 1, last)]);
    ranges.resize(last / 2 + 1);
  }
}

std::size_t default_window(std::size_t count, std::size_t lanes, const length_survey& survey) {
  const std::size_t tolerance = survey.words / tolerance_divisor;
  if (count <= lanes || survey.unsorted_words - survey.words <= tolerance) return 1;
  // After sorting, the key ranges of a window's tiles do not overlap. Whatever its keys are, the
  // window's padding is therefore at most (lanes - 1) * (largest key - least key) words.
  const std::vector<std::size_t> spreads = all_spreads(survey);
  std::size_t level = 0;
  while (spreads[level] * (lanes - 1) > spreads.back() * (lanes - 1) + tolerance) ++level;
  return std::size_t{survey_block} << level;
}

}  // namespace

std::size_t choose_window(std::size_t asked, std::size_t count, std::size_t lanes,
                          const length_survey& survey) {
  if (count == 0) return 1;
  return std::min({asked == 0 ? default_window(count, lanes, survey) : asked, count, max_window});
}

}  // namespace interlane::detail

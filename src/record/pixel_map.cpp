#include "record/pixel_map.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "record/pieces.hpp"

namespace interlane::detail {
namespace {

/// Fewer do not repay what an engine spends on each array.
constexpr std::size_t least_pixels = 256;

struct long_axis {
  std::size_t extent = 1;
  std::size_t source_step = 1;
  std::size_t result_step = 1;
};

bool is_constant_along(std::span<const double> numbers, std::size_t extent, std::size_t step) {
  if (numbers.empty() || step % numbers.size() == 0) return true;
  if (numbers.size() % (extent * step) != 0) return false;
  const auto bits = [&](std::size_t i) { return std::bit_cast<std::uint64_t>(numbers[i]); };
  for (std::size_t first = 0; first < numbers.size(); first += extent * step) {
    for (std::size_t i = first + step; i < first + extent * step; ++i) {
      if (bits(i) != bits(i - step)) return false;
    }
  }
  return true;
}

}  // namespace

pixel_map pixel_map::inverse() const {
  pixel_map back{pixels, to_together, from_together, channels};
  for (std::size_t i = 0; i < channels.size(); ++i)
    back.channels[channels[i].from] = {i, channels[i].scale, channels[i].offset};
  return back;
}

shared_pixel_map share(pixel_map map) {
  return {std::make_shared<const pixel_map>(std::move(map))};
}

std::optional<pixel_map> find_pixels(std::span<const reshaping::axis> axes,
                                     std::span<const std::span<const double>> operands,
                                     bool follow_source) {
  // Axes that follow each other on both sides count as one.
  long_axis longest;
  long_axis joined;
  std::size_t elements = 1;
  for (std::size_t i = axes.size(); i-- > 0; elements *= axes[i].extent) {
    const long_axis next{axes[i].extent, axes[i].source_step, elements};
    if (next.extent == 1) continue;
    const bool is_uniform = std::ranges::all_of(operands, [&](std::span<const double> numbers) {
      return is_constant_along(numbers, next.extent, follow_source ? next.source_step : elements);
    });
    if (is_uniform && joined.extent > 1 && next.source_step == joined.extent * joined.source_step) {
      joined.extent *= next.extent;
    } else {
      joined = is_uniform ? next : long_axis();
    }
    if (joined.extent > longest.extent) longest = joined;
  }
  const auto [pixels, source_step, result_step] = longest;
  if ((pixels < least_pixels && elements <= max_pieces) || elements / pixels > max_pieces)
    return std::nullopt;

  pixel_map map{pixels, source_step, result_step, {}};
  for (std::size_t channel = 0; channel < elements / pixels; ++channel) {
    const std::size_t source = reshaping::source_of(axes, map.result_element(channel, 0));
    map.channels.push_back({source / source_step / pixels * source_step + source % source_step});
  }
  return map;
}

}  // namespace interlane::detail

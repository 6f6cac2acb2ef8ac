#pragma once

// Which layout each family of arrays should get.

#include "profile/program_model.hpp"

namespace interlane::detail {

/// A smaller gain is within the model's error, and not worth a port.
inline constexpr double least_advised_gain = 1.05;
/// The others stay as they are, which bounds the time of the search.
inline constexpr std::size_t most_ranked_families = 16;

struct chosen_layouts {
  std::vector<std::vector<layout>> candidates;  ///< For each family, the plainest first.
  layout_choice advised;
};

chosen_layouts choose_layouts(program_model& model, const gpu_constants& gpu);

}  // namespace interlane::detail

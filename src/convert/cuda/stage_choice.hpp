#pragma once

// Which groups a pass copies to shared memory, and how their bytes lie there.

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>

#include "convert/cuda/schedule.hpp"

namespace interlane::detail::cuda {

inline constexpr std::size_t most_pass_stages = 64;

/// What one pass moves of one group.
struct group_use {
  std::size_t begin = SIZE_MAX;
  std::size_t end = 0;
  std::size_t bytes = 0;
  bool all_columns = true;
};

using group_uses = std::map<std::size_t, group_use>;

/// Stages the tiles of each side whose runs would not coalesce, if a granule of them fits.
block_rules admit_tiles(const routing& routes);

class stage_chooser {
 public:
  stage_chooser(const routing& routes, const block_rules& blocks);

  /// Adds the stages to `part`, and returns whether every group that wants one got one.
  bool choose(const group_uses& sources, group_uses targets, pass_plan& part) const;

 private:
  bool add_stages(const group_uses& uses, bool source, pass_plan& part) const;
  std::optional<stage_plan> tile_stage(const group_geometry& shape, std::size_t group,
                                       const group_use& use, bool source) const;

  const routing& routes_;
  block_rules blocks_;
  std::map<leaf_place, std::size_t> padding_ends_;
};

}  // namespace interlane::detail::cuda

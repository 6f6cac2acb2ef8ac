#pragma once

// The traffic of a launch on one array, in any layout. Each sampled request is turned into those
// that the same lanes would make there, and advise/traffic counts them.

#include "advise/traffic.hpp"
#include "profile/reuse.hpp"

namespace interlane::detail {

/// What a launch's threads are, and how many of them run at once.
struct launch_shape {
  double warps = 0;
  double sampled_warps = 0;
  double block_warps = 0;
  double resident_warps = 0;   ///< On one multiprocessor.
  double multiprocessors = 0;  ///< That it keeps busy.
  double busy_share = 1;       ///< Of its blocks. The others leave at once.
};

struct stream_traffic {
  traffic moved;  ///< For one visit. The footprint is not used.
  access_order order;
  double visits;     ///< In the whole launch.
  double footprint;  ///< In bytes of L2.
};

/// What an average warp does besides moving bytes.
struct warp_counts {
  double misses = 0;          ///< Loads that L1 cannot serve.
  double missing_visits = 0;  ///< Visits to a record that have any of those.
  double further_groups = 0;  ///< Beyond the first of each visit.
  double tiles_sought = 0;    ///< Visits that a loop makes to records in tiles.
  double returns = 0;         ///< Sectors of a record that it loads again after a store.
  double held_lines = 0;      ///< That one visit touches.

  warp_counts& operator+=(const warp_counts& other);
};

struct array_traffic {
  std::vector<stream_traffic> streams = {};
  cache_claim claim = {};
  warp_counts counts = {};
};

/// `streams` are all of one array, whose layout is `shape`. In `aos` the requests stay as they are.
array_traffic replay(std::span<const access_stream* const> streams, const geometry& shape,
                     const launch_shape& launch);

}  // namespace interlane::detail

#pragma once

namespace interlane {

/// The time of one call, from several samples.
struct timing {
  double median_us = 0;
  /// Half the distance between the samples' quartiles, as a share of the median.
  double noise = 0;
};

}  // namespace interlane

#pragma once

// The first half of the model: what a kernel asks of each level of memory, on any NVIDIA GPU.
//
//   warp --requests--> L1 --32-byte sectors--> L2 --64-byte bursts--> DRAM
//
// It is counted by following the addresses of four warps.

#include <algorithm>

#include "advise/warp.hpp"

namespace interlane::detail {

/// Averages for one record. Those of DRAM are for data that L2 does not hold.
struct traffic {
  double requests = 0;
  double l1_passes = 0;
  double loaded_sectors = 0;  ///< From L2. L1 serves a sector that a warp loads again.
  double stored_sectors = 0;  ///< To L2, where every store goes.
  double stored_lines = 0;    ///< Each is one message to L2.
  double read_bytes = 0;
  double written_bytes = 0;  ///< With the reads that complete a sector which is partly written.
  double scattered_reads = 0;
  double scattered_updates = 0;  ///< Bursts that are read, and written back later.
  double scattered_writes = 0;   ///< Sectors that are written whole, and unread.
  double stalled_stores = 0;     ///< To a part of a sector that must first be fetched.
  double late_stores = 0;        ///< Those that stall if L2 drops a line between load and store.
  double updated_sectors = 0;    ///< Loaded, then stored.
  double line_sharers = 0;       ///< For each of those, the records that have bytes in its line.
  double lines = 0;              ///< That its thread touches.
  double footprint = 0;          ///< The bytes of L2's lines that it occupies.
  double used_bytes = 0;         ///< Those read and those written.
  double threads = 1;            ///< Less where a thread takes several records.

  /// Groups lie apart, so their traffic adds up. They share their threads.
  traffic& operator+=(const traffic& other);
  /// As for this many groups that are alike.
  traffic& operator*=(double groups);
  /// Replaces what reaches DRAM, and the footprint.
  void take_dram_of(const traffic& other);
};

/// 0 up to `from`, 1 from `to` on, and a straight line between.
inline double ramp(double value, double from, double to) {
  return std::clamp((value - from) / (to - from), 0.0, 1.0);
}

/// Numbers of sectors, in order. One that several requests touch is there for each.
using sector_list = std::vector<std::size_t>;

/// Some warps' loads, or their stores, in one group.
struct sampled_requests {
  double scale = 0;  ///< From these sums to the average of a record.
  double requests = 0;
  double passes = 0;
  double lines = 0;
  double bytes = 0;
  sector_list sectors;
  /// Each sector that a request does not cover, with the bytes that it does.
  std::vector<std::pair<std::size_t, std::size_t>> partial;

  void add(const request& each);
  /// Follows the last add().
  void finish() { std::ranges::sort(sectors); }
};

/// Requests whose addresses may be made up, or traced in a real kernel.
struct group_sample {
  sampled_requests loads;
  sampled_requests stores;
  double record_bytes = 0;     ///< In this group.
  double spanned_records = 0;  ///< Those that the requests touch, and those that they step over.
  bool is_random = false;
};

double record_bytes_in(const geometry& shape, std::size_t group);

/// All but the footprint.
traffic count_traffic(const group_sample& seen);

traffic traffic_of(const geometry& shape, const kernel_use& kernel);

}  // namespace interlane::detail

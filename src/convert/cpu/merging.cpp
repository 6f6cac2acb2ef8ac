#include "convert/cpu/merging.hpp"

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "interlane/layout/formula.hpp"

namespace interlane::detail::cpu {
namespace {

// The table for a longer period would push the records out of the cache.
constexpr std::size_t longest_period_bytes = std::size_t{256} << 10;
// Up to this size a period doubles until it is whole lines, so that no vector is written twice.
constexpr std::size_t short_period_bytes = 512;

// Copies are slower than merges if they move fewer bytes of a tile, or of a record, at a time.
constexpr std::size_t least_run_bytes = 32;
constexpr std::size_t least_move_bytes = 8;
// If one side's tiles are this many times wider than the other's, each copy covers enough runs to
// beat merges.
constexpr std::size_t least_runs_in_tile = 64;
// This many records fill the 32-byte vectors of a segment kernel. Tiles of more than twice as many
// repay the set-up of a run, whatever their leaves.
constexpr std::size_t vector_records = 8;
// Merges win if the other steps average fewer bytes of a record than this: the first figure in
// tiles narrower than `vector_records`, the second in the others.
constexpr std::size_t least_short_step_bytes = 7;
constexpr std::size_t least_long_step_bytes = 3;

/// A byte of the source: its group in the upper half, and its offset in a period in the lower.
using origin = std::uint64_t;
constexpr origin padding = UINT64_MAX;

std::size_t offset_in_period(const geometry& shape, const leaf_place& place, std::size_t size,
                             std::size_t record) {
  return place.offset +
         lane_offset(record, shape.width, shape.groups[place.group].tile_stride, size);
}

/// For each group of the destination, where each byte of a period comes from.
std::vector<std::vector<origin>> trace_origins(const routing& routes, std::size_t period) {
  std::vector<std::vector<origin>> origins;
  origins.reserve(routes.to->groups.size());
  for (std::size_t group = 0; group < routes.to->groups.size(); ++group)
    origins.emplace_back(routes.to->group_bytes(group, period), padding);
  for (const auto& [from, to, size, no_change] : routes.routes) {
    for (std::size_t record = 0; record < period; ++record) {
      origin* first = &origins[to.group][offset_in_period(*routes.to, to, size, record)];
      std::iota(first, first + size,
                origin{from.group} << 32 | offset_in_period(*routes.from, from, size, record));
    }
  }
  return origins;
}

/// Bytes of the destination that one store writes.
struct stored_bytes {
  merge_part place;
  std::span<const origin> origins;
};

merge_part part_at(std::size_t operand, std::size_t offset) {
  return {.operand = static_cast<std::uint16_t>(operand),
          .offset = static_cast<std::uint32_t>(offset)};
}

/// The last store of a group ends with it, and so may repeat some bytes of the one before.
std::vector<stored_bytes> cut_into_stores(const std::vector<std::vector<origin>>& origins,
                                          std::size_t first_operand, std::size_t size) {
  std::vector<stored_bytes> stores;
  for (std::size_t operand = first_operand; const std::span<const origin> group : origins) {
    for (std::size_t next = 0; next < group.size(); next += size) {
      const std::size_t offset = std::min(next, group.size() - size);
      stores.push_back({part_at(operand, offset), group.subspan(offset, size)});
    }
    ++operand;
  }
  return stores;
}

class merge_planner {
 public:
  merge_planner(const geometry& from, std::size_t period) : from_(from), period_(period) {}

  /// Puts `together` stores into each vector. If too few are left for the last vector, the last
  /// store is repeated.
  merge_table plan(std::span<const stored_bytes> stores, std::size_t together) && {
    table_.by_blocks = together > 1;
    for (std::size_t first = 0; first < stores.size(); first += together) {
      const std::size_t vector = table_.parts.size();
      left_.clear();
      for (std::size_t i = first; i < first + together; ++i) {
        const auto& [place, origins] = stores[std::min(i, stores.size() - 1)];
        table_.parts.push_back(place);
        left_.insert(left_.end(), origins.begin(), origins.end());
      }
      add_segments(vector);
    }
    return std::move(table_);
  }

 private:
  /// Adds the fewest segments of the source that hold all the bytes of a vector.
  void add_segments(std::size_t vector) {
    for (origin first = std::ranges::min(left_); first != padding;
         first = std::ranges::min(left_)) {
      const std::size_t group = first >> 32;
      const std::size_t start = std::min<std::size_t>(
          first & UINT32_MAX, from_.group_bytes(group, period_) - segment_bytes);
      table_.parts.push_back(part_at(group, start));
      table_.parts.back().mask = take_segment(origin{group} << 32 | start);
      ++table_.parts[vector].segments;
    }
  }

  /// Removes from `left_` the bytes that the segment at `start` supplies, and returns the offset of
  /// the shuffle mask that picks them.
  std::uint32_t take_segment(origin start) {
    mask_.assign(left_.size(), static_cast<char>(zero_byte));
    for (std::size_t i = 0; i < left_.size(); ++i) {
      if (left_[i] - start >= segment_bytes) continue;
      mask_[i] = static_cast<char>(left_[i] - start);
      left_[i] = padding;
    }
    const auto [known, is_new] = masks_.try_emplace(mask_, table_.masks.size());
    if (is_new) table_.masks.insert(table_.masks.end(), mask_.begin(), mask_.end());
    return known->second;
  }

  merge_table table_;
  const geometry& from_;
  std::size_t period_;
  std::vector<origin> left_;
  std::string mask_;
  std::unordered_map<std::string, std::uint32_t> masks_;  ///< Each is stored only once.
};

}  // namespace

bool merges_pay(const routing& routes, const step_list& others) {
  const auto [narrow, wide] = std::minmax(routes.from->width, routes.to->width);
  if (narrow > 1 && narrow != wide) return wide < least_runs_in_tile * narrow;
  if (narrow > 1) return wide * routes.record_bytes < least_run_bytes * others.copies.size();
  const std::size_t strided = std::ranges::count_if(others.copies, [](const copy_shape& copy) {
    return copy.from_step != copy.bytes || copy.to_step != copy.bytes;
  });
  if (routes.routes.size() > 1 && routes.record_bytes < least_move_bytes * strided) return true;
  if (others.segments.empty() || wide == 1 || wide > 2 * vector_records) return false;
  const std::size_t steps = others.segments.size() + others.copies.size();
  return routes.record_bytes <
         steps * (wide < vector_records ? least_short_step_bytes : least_long_step_bytes);
}

std::size_t merge_period(const routing& routes) {
  std::size_t period = std::lcm(routes.from->width, routes.to->width);
  if (period > longest_period_bytes) return 0;
  for (;; period *= 2) {
    bool fills_vectors = true;
    bool whole_lines = true;
    std::size_t longest = 0;
    for (const geometry* side : {routes.from.get(), routes.to.get()}) {
      const bool writes = side == routes.to.get();
      std::size_t sum = 0;
      for (std::size_t group = 0; group < side->groups.size(); ++group) {
        if (!side->groups[group].owned || side->groups[group].tile_stride <= 0) return 0;
        const std::size_t bytes = side->group_bytes(group, period);
        fills_vectors &= bytes >= (writes ? line_bytes : segment_bytes);
        whole_lines &= !writes || bytes % line_bytes == 0;
        sum += bytes;
      }
      longest = std::max(longest, sum);
    }
    if (longest > longest_period_bytes) return 0;
    if (fills_vectors && (whole_lines || longest > short_period_bytes)) return period;
  }
}

step_list plan_merges(const routing& routes, std::size_t period, std::size_t vector_bytes) {
  step_list steps;
  for (const owner side : {owner::source, owner::target}) {
    const geometry& shape = side == owner::source ? *routes.from : *routes.to;
    for (std::uint32_t group = 0; group < shape.groups.size(); ++group)
      steps.operands.push_back({side, group, 0, 0, shape.groups[group].tile_stride});
  }
  const auto origins = trace_origins(routes, period);
  const std::size_t first_target = routes.from->groups.size();
  steps.merges = merge_planner(*routes.from, period)
                     .plan(cut_into_stores(origins, first_target, vector_bytes), 1);

  // Two 16-byte pieces that lie far apart in the destination may come from the same segments, as
  // the leaves of one tile's records do. Pairing pieces by their source may then need fewer loads.
  if (vector_bytes > segment_bytes) {
    auto blocks = cut_into_stores(origins, first_target, segment_bytes);
    std::ranges::stable_sort(blocks, {},
                             [](const stored_bytes& block) { return block.origins[0]; });
    merge_table by_blocks =
        merge_planner(*routes.from, period).plan(blocks, vector_bytes / segment_bytes);
    if (by_blocks.parts.size() < steps.merges.parts.size()) steps.merges = std::move(by_blocks);
  }
  return steps;
}

}  // namespace interlane::detail::cpu

#include "advise/warp.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "interlane/base/arithmetic.hpp"
#include "record/rules.hpp"

namespace interlane {
namespace detail {
namespace {

bool neighbours_agree(const lane_values& addresses) {
  for (std::size_t lane = 0; lane < warp_lanes; lane += 2) {
    if (addresses[lane] != addresses[lane + 1]) return false;
  }
  return true;
}

/// `times` is how often a like request occurs.
void add_request(warp_cost& cost, const request& each, std::size_t times) {
  const std::size_t passes = each.bank_passes();
  cost.requests += times;
  cost.global_sectors += times * each.distinct(sector_bytes);
  cost.used_bytes += times * each.distinct(each.size) * each.size;
  cost.shared_passes += times * passes;
  cost.shared_conflicts += times * (passes - warp_lanes / each.phase_lanes());
}

}  // namespace

std::size_t request::distinct(std::size_t unit) const {
  std::size_t units = 1;
  for (std::size_t lane = 1; lane < warp_lanes; ++lane) {
    if ((addresses[lane] ^ addresses[lane - 1]) >= unit) ++units;
  }
  return units;
}

std::size_t request::phase_lanes() const {
  if (size <= bank_bytes) return warp_lanes;
  // A phase delivers 128 bytes, or twice that if pairs of lanes want the same.
  return (neighbours_agree(addresses) ? 2 : 1) * gpu_line_bytes / size;
}

std::array<std::size_t, shared_banks> request::bank_words(std::size_t first) const {
  std::array<std::size_t, shared_banks> words{};
  const std::size_t end = first + phase_lanes();
  for (std::size_t lane = first; lane < end; ++lane) {
    const std::size_t word = addresses[lane] / bank_bytes;
    if (lane > first && addresses[lane - 1] / bank_bytes == word) continue;
    for (std::size_t i = 0; i < divide_up(size, bank_bytes); ++i)
      ++words[(word + i) % shared_banks];
  }
  return words;
}

std::size_t request::bank_passes() const {
  std::size_t passes = 0;
  for (std::size_t first = 0; first < warp_lanes; first += phase_lanes()) {
    const auto words = bank_words(first);
    passes += *std::max_element(words.begin(), words.end());
  }
  return passes;
}

leaf_load load_of(const strided_load& load) {
  constexpr std::size_t farthest = std::size_t{1} << 48;
  if (load.size == 0 || load.size > max_record_bytes) {
    fail("a load's size is {}; it must be from 1 byte to 16 MiB", load.size);
  }
  if (load.stride > farthest || load.offset > farthest) {
    fail("a load's stride and offset must be at most 2^48");
  }
  const std::size_t bits = load.size | load.stride | load.offset | widest_access;
  leaf_load lanes{{}, load.size, bits & (~bits + 1)};
  for (std::size_t i = 0; i < warp_lanes; ++i) lanes.addresses[i] = load.offset + i * load.stride;
  return lanes;
}

lane_values records_of_warp(access_order order, std::size_t warp, std::size_t stride) {
  lane_values records;
  for (std::size_t lane = 0; lane < warp_lanes; ++lane) {
    const std::size_t thread = warp * warp_lanes + lane;
    // Steps that each permute 0 to 127, with none of the regularity of a stride.
    std::size_t mixed = (thread * 45 + 17) % 128;
    mixed = (mixed ^ mixed >> 3) * 109 % 128;
    mixed ^= mixed >> 4;
    switch (order) {
      case access_order::linear: records[lane] = thread; break;
      case access_order::random: records[lane] = thread * 37 * 128 + mixed; break;
      case access_order::strided: records[lane] = thread * stride; break;
      case access_order::uniform: records[lane] = warp * 129; break;
      case access_order::clustered:
        records[lane] = warp * cluster_records + mixed * (cluster_records / 128) + thread * 5 % 8;
        break;
    }
  }
  std::ranges::sort(records);
  return records;
}

std::vector<leaf_load> loads_of(const geometry& shape, std::span<const std::size_t> starts,
                                std::span<const std::size_t> leaves, const lane_values& records) {
  std::vector<leaf_load> loads;
  loads.reserve(leaves.size());
  for (const std::size_t leaf : leaves) {
    const placed_leaf place(shape, leaf);
    leaf_load load{records, place.size, piece_bytes(shape, leaf)};
    for (std::size_t& at : load.addresses) at = starts[place.group] + place.offset_of(at);
    loads.push_back(load);
  }
  return loads;
}

std::size_t count_distinct(std::span<const leaf_load> loads, std::size_t unit) {
  std::vector<std::pair<std::size_t, std::size_t>> stretches;
  for (const leaf_load& load : loads) {
    for (const std::size_t address : load.addresses) {
      stretches.emplace_back(address / unit, (address + load.size - 1) / unit + 1);
    }
  }
  std::sort(stretches.begin(), stretches.end());
  std::size_t units = 0;
  std::size_t reached = 0;
  for (const auto& [first, end] : stretches) {
    units += std::max(end, reached) - std::max(first, reached);
    reached = std::max(end, reached);
  }
  return units;
}

warp_cost cost_of(std::span<const leaf_load> loads) {
  warp_cost cost{.distinct_sectors = count_distinct(loads, sector_bytes)};
  for (const leaf_load& load : loads) {
    request each{load.addresses, load.piece};
    // Moving every lane on by a sector changes no count, so a long leaf's requests repeat.
    for (std::size_t byte = 0; byte < std::min<std::size_t>(load.size, sector_bytes);
         byte += load.piece) {
      add_request(cost, each, divide_up<std::size_t>(load.size - byte, sector_bytes));
      for (std::size_t& address : each.addresses) address += load.piece;
    }
  }
  return cost;
}

}  // namespace detail

double warp_cost::used_share() const noexcept {
  if (global_sectors == 0) return 0;
  return static_cast<double>(used_bytes) /
         static_cast<double>(global_sectors * detail::sector_bytes);
}

warp_cost explain(const strided_load& load) {
  const detail::leaf_load lanes = detail::load_of(load);
  return detail::cost_of(std::span(&lanes, 1));
}

warp_cost explain(const schema& record, const layout& rule, const selection& fields) {
  using namespace detail;
  const std::vector<std::size_t> leaves = chosen_leaves(record, fields);
  const shared_geometry shape = arrange(record, rule);
  return cost_of(loads_of(*shape, shape->block_offsets(warp_lanes), leaves,
                          records_of_warp(access_order::linear, 0)));
}

}  // namespace interlane

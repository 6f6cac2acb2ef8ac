#include "advise/picture.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "base/names.hpp"

namespace interlane {
namespace detail {
namespace {

constexpr std::size_t most_lines = 32;

/// The first lines that are touched, by address.
using line_map = std::map<std::size_t, line_picture>;

void mark_lane(line_map& lines, std::size_t address, std::size_t size, int lane) {
  for (std::size_t at = address; at < address + size; ++at) {
    const std::size_t start = at - at % gpu_line_bytes;
    if (lines.size() == most_lines && start > lines.rbegin()->first) return;
    byte_picture& byte =
        lines.try_emplace(start, line_picture{start}).first->second.bytes[at - start];
    if (byte.lane == byte_picture::none) byte.lane = lane;
    if (lines.size() > most_lines) lines.erase(std::prev(lines.end()));
  }
}

picture_state picture_of_loads(std::span<const leaf_load> loads) {
  picture_state picture{cost_of(loads)};
  line_map lines;
  std::size_t worst = 0;
  for (const leaf_load& load : loads) {
    picture.narrowest_piece = std::min(picture.narrowest_piece, load.piece);
    for (std::size_t lane = 0; lane < warp_lanes; ++lane) {
      mark_lane(lines, load.addresses[lane], load.size, static_cast<int>(lane));
    }
    const request first{load.addresses, load.piece};
    for (std::size_t lane = 0; lane < warp_lanes; lane += first.phase_lanes()) {
      const auto words = first.bank_words(lane);
      const std::size_t passes = *std::max_element(words.begin(), words.end());
      if (passes > worst) worst = passes, picture.bank_words = words;
    }
  }
  for (const auto& [address, line] : lines) picture.lines.push_back(line);
  picture.distinct_bytes = count_distinct(loads, 1);
  picture.lines_left_out = count_distinct(loads, gpu_line_bytes) - lines.size();
  return picture;
}

void mark_leaves_in(line_picture& line, std::span<const placed_leaf> places,
                    std::span<const std::size_t> starts) {
  const std::size_t group =
      std::upper_bound(starts.begin(), starts.end(), line.address) - starts.begin() - 1;
  for (std::size_t leaf = 0; leaf < places.size(); ++leaf) {
    const placed_leaf place = places[leaf];
    if (place.group != group) continue;
    const auto stride = static_cast<std::size_t>(place.tile_stride);
    const std::size_t run = place.width * place.size;
    for (std::size_t i = 0, at = (line.address - starts[group]) % stride; i < gpu_line_bytes; ++i) {
      if (at - place.offset < run) line.bytes[i].leaf = static_cast<int>(leaf);
      if (++at == stride) at = 0;
    }
  }
}

}  // namespace

bool line_picture::fetches(std::size_t byte) const {
  const auto sector = std::span(bytes).subspan(byte - byte % sector_bytes, sector_bytes);
  return std::any_of(sector.begin(), sector.end(),
                     [](const byte_picture& each) { return each.lane != byte_picture::none; });
}

double picture_state::percent_of_distinct_used() const {
  return 100 * static_cast<double>(distinct_bytes) /
         static_cast<double>(cost.distinct_sectors * sector_bytes);
}

picture_state picture_of(const strided_load& load) {
  const leaf_load lanes = load_of(load);
  picture_state picture = picture_of_loads(std::span(&lanes, 1));
  picture.caption =
      fmt::format("{} at {} + lane * {}", count_of(load.size, "byte"), load.offset, load.stride);
  return picture;
}

picture_state picture_of(const geometry& shape, std::span<const std::size_t> leaves,
                         access_order order, std::size_t stride) {
  const lane_values records = records_of_warp(order, 0, stride);
  const std::vector<std::size_t> starts = shape.block_offsets(records.back() + 1);
  picture_state picture = picture_of_loads(loads_of(shape, starts, leaves, records));
  std::vector<placed_leaf> places;
  places.reserve(shape.record.leaf_count());
  for (std::size_t i = 0; i < shape.record.leaf_count(); ++i) places.emplace_back(shape, i);
  for (line_picture& line : picture.lines) mark_leaves_in(line, places, starts);
  picture.record = shape.record;
  return picture;
}

}  // namespace detail

warp_picture::warp_picture(const strided_load& load)
    : state_(std::make_shared<const detail::picture_state>(detail::picture_of(load))) {}

warp_picture::warp_picture(const schema& record, const layout& rule, const selection& fields) {
  using namespace detail;
  const std::vector<std::size_t> leaves = chosen_leaves(record, fields);
  picture_state picture = picture_of(*arrange(record, rule), leaves, access_order::linear);
  picture.caption = fmt::format("{} of its own {}-byte record under {}",
                                fields.empty() ? "all" : fields.text(), record.size(), rule.text());
  state_ = std::make_shared<const picture_state>(std::move(picture));
}

const warp_cost& warp_picture::cost() const noexcept { return state_->cost; }

}  // namespace interlane

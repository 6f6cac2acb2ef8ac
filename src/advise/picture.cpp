#include "advise/picture.hpp"

#include <algorithm>
#include <map>

namespace interlane::detail {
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

warp_picture picture_of_loads(std::span<const leaf_load> loads) {
  warp_picture picture{cost_of(loads)};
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

void mark_leaves_in(line_picture& line, const geometry& shape,
                    std::span<const std::size_t> starts) {
  const std::size_t group =
      std::upper_bound(starts.begin(), starts.end(), line.address) - starts.begin() - 1;
  const auto stride = static_cast<std::size_t>(shape.groups[group].tile_stride);
  for (std::size_t leaf = 0; leaf < shape.record.leaves().size(); ++leaf) {
    if (shape.place_of_leaf(leaf).group != group) continue;
    const std::size_t run = shape.width * shape.record.leaves()[leaf].type.size;
    for (std::size_t i = 0, at = (line.address - starts[group]) % stride; i < gpu_line_bytes; ++i) {
      if (at - shape.place_of_leaf(leaf).offset < run) line.bytes[i].leaf = static_cast<int>(leaf);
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

double warp_picture::percent_used() const {
  return 100 * static_cast<double>(cost.used_bytes) /
         static_cast<double>(cost.global_sectors * sector_bytes);
}

double warp_picture::percent_of_distinct_used() const {
  return 100 * static_cast<double>(distinct_bytes) /
         static_cast<double>(cost.distinct_sectors * sector_bytes);
}

warp_picture picture_of(const strided_load& load) {
  const leaf_load lanes = load_of(load);
  return picture_of_loads(std::span(&lanes, 1));
}

warp_picture picture_of(const geometry& shape, std::span<const std::size_t> leaves,
                        access_order order) {
  const lane_values records = records_of_warp(order, 0);
  const std::vector<std::size_t> starts = shape.block_offsets(records.back() + 1);
  warp_picture picture = picture_of_loads(loads_of(shape, starts, leaves, records));
  for (line_picture& line : picture.lines) mark_leaves_in(line, shape, starts);
  return picture;
}

}  // namespace interlane::detail

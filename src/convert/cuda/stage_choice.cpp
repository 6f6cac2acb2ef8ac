#include "convert/cuda/stage_choice.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "interlane/base/arithmetic.hpp"

namespace interlane::detail::cuda {
namespace {

/// `row_words` is the distance in words between the accesses of neighbouring lanes. A lane takes
/// four records, so for untiled records it equals their pitch in bytes.
swizzle swizzle_for(std::size_t row_words) {
  const std::size_t shared_banks = std::gcd<std::size_t>(row_words, warp_lanes);
  return {static_cast<u32>(divide_up<std::size_t>(1 << 27, row_words / shared_banks)),
          static_cast<u32>((shared_banks - 1) * 4)};
}

/// For the end of each leaf that padding follows, how far an excerpt that ends there goes on. It
/// would otherwise leave a sector partly written, which the cache must then complete from DRAM.
std::map<leaf_place, std::size_t> ends_of_padding(const geometry& shape) {
  std::map<leaf_place, std::size_t> sizes;
  for (const leaf_run& run : shape.runs) {
    const group_geometry& group = shape.groups[run.place.group];
    if (shape.width == 1 && group.owned && std::cmp_less(group.leaf_bytes, group.tile_stride))
      sizes[run.place] = run.size;
  }
  std::map<leaf_place, std::size_t> ends;
  for (const auto& [place, size] : sizes) {
    const auto stride = static_cast<std::size_t>(shape.groups[place.group].tile_stride);
    const auto next = sizes.upper_bound(place);
    const bool is_last = next == sizes.end() || next->first.group != place.group;
    const std::size_t end = place.offset + size;
    const std::size_t sector_end = stride % sector_bytes == 0
                                       ? round_up<std::size_t>(end, sector_bytes)
                                       : end + sector_bytes - 1;
    ends[{place.group, end}] = std::min(sector_end, is_last ? stride : next->first.offset);
  }
  return ends;
}

/// Sets the granule if it admits them.
bool admit_side(const routing& routes, const geometry& shape, block_rules& blocks) {
  const bool whole_atoms = std::all_of(routes.routes.begin(), routes.routes.end(),
                                       [](const route& path) { return is_atom_size(path.size); });
  if (shape.width == 1 || (shape.width >= warp_lanes && whole_atoms)) return false;
  std::size_t tiles = 1;
  for (const group_geometry& group : shape.groups) {
    tiles = std::max<std::size_t>(
        tiles, quad_bytes / std::gcd<std::size_t>(group.tile_stride, quad_bytes));
  }
  // Records on the other side stay aligned in multiples of 16.
  const std::size_t unit = std::lcm(std::lcm<std::size_t>(tiles * shape.width, quad_bytes),
                                    blocks.stages_target_tiles ? blocks.granule : 1);
  const auto fits = [&](std::size_t granule) {
    return granule <= most_shared_bytes &&
           granule * (routes.source_bytes + routes.record_bytes) <= most_shared_bytes * 7 / 8;
  };
  // Whole slices are better, since their table can be packed.
  const std::size_t granule = slice_records % unit == 0 && fits(slice_records)
                                  ? slice_records
                                  : round_up<std::size_t>(slice_records * 3 / 4, unit);
  if (fits(granule)) blocks.granule = granule;
  return fits(granule);
}

stage_plan whole_tiles(const group_geometry& shape, std::size_t group, const group_use& use,
                       std::size_t begin, std::size_t row_words) {
  const auto pitch = static_cast<u32>(shape.tile_stride);
  return {group,
          begin,
          0,
          pitch,
          divisor::of(most_shared_bytes),
          swizzle_for(row_words),
          use.bytes < pitch};
}

std::optional<stage_plan> record_stage(const group_geometry& shape, std::size_t group,
                                       const group_use& use, bool source) {
  if (use.all_columns || shape.tile_stride <= 0) return std::nullopt;
  const auto stride = static_cast<std::size_t>(shape.tile_stride);
  const std::size_t range = use.end - use.begin;
  if (shape.end - shape.begin > stride) return std::nullopt;  // A source's records may overlap.
  // Memory comes in sectors, so the gaps in a short record are read whether staged or not.
  const bool whole =
      source ? stride <= std::max<std::size_t>(2 * sector_bytes,
                                               std::min(2 * use.bytes, range + sector_bytes))
             : shape.owned && use.bytes == shape.leaf_bytes && stride <= range + 2 * sector_bytes;
  if (whole) return whole_tiles(shape, group, use, shape.owned ? 0 : shape.begin, stride);

  const bool may_write = source || shape.owned || use.bytes == range;
  if (!may_write || range < sector_bytes || 2 * use.bytes < range) return std::nullopt;
  // In shared memory, excerpts lie far enough apart to share no quad, and each has the same
  // offset within a quad as it has in global memory.
  const std::size_t least = range + quad_bytes - 1;
  const auto pitch = static_cast<u32>(least + (stride - least) % quad_bytes);
  const auto quads = source ? divide_up(static_cast<u32>(least), quad_bytes)
                            : whole_sector_quads(static_cast<u32>(range));
  return stage_plan{group,
                    use.begin,
                    static_cast<u32>(range),
                    pitch,
                    divisor::of(quads),
                    swizzle_for(pitch),
                    use.bytes < range};
}

}  // namespace

block_rules admit_tiles(const routing& routes) {
  block_rules blocks;
  // The destination gains more from a stage, so it chooses the granule first.
  blocks.stages_target_tiles = admit_side(routes, *routes.to, blocks);
  blocks.stages_source_tiles = admit_side(routes, *routes.from, blocks);
  return blocks;
}

stage_chooser::stage_chooser(const routing& routes, const block_rules& blocks)
    : routes_(routes), blocks_(blocks), padding_ends_(ends_of_padding(*routes.to)) {}

bool stage_chooser::choose(const group_uses& sources, group_uses targets, pass_plan& part) const {
  for (auto& [group, use] : targets) {
    if (const auto end = padding_ends_.find({group, use.end}); end != padding_ends_.end())
      use.end = end->second;
  }
  const bool sources_fit = add_stages(sources, true, part);
  return add_stages(targets, false, part) && sources_fit;
}

bool stage_chooser::add_stages(const group_uses& uses, bool source, pass_plan& part) const {
  const geometry& shape = source ? *routes_.from : *routes_.to;
  bool fitted = true;
  for (const auto& [group, use] : uses) {
    const auto wanted = shape.width == 1 ? record_stage(shape.groups[group], group, use, source)
                                         : tile_stage(shape.groups[group], group, use, source);
    if (!wanted) continue;
    part.stages.push_back(*wanted);
    part.loads += source ? 1 : 0;
    if (part.stages.size() <= most_pass_stages &&
        part.shared_bytes(routes_, blocks_.granule) <= most_shared_bytes) {
      continue;
    }
    part.stages.pop_back();
    part.loads -= source ? 1 : 0;
    fitted = false;
  }
  return fitted;
}

std::optional<stage_plan> stage_chooser::tile_stage(const group_geometry& shape, std::size_t group,
                                                    const group_use& use, bool source) const {
  const bool admitted = source ? blocks_.stages_source_tiles : blocks_.stages_target_tiles;
  const auto stride = static_cast<std::size_t>(shape.tile_stride);
  const bool pays = source ? 2 * use.bytes >= stride && stride <= most_shared_bytes
                           : use.bytes == shape.leaf_bytes;
  if (!admitted || !shape.owned || !pays) return std::nullopt;
  // In narrow tiles, a warp's lanes lie mostly whole tiles apart.
  const std::size_t width = (source ? routes_.from : routes_.to)->width;
  const bool is_narrow = width < warp_lanes && width % 2 == 0 && stride % 4 == 0 && stride != 0;
  return whole_tiles(shape, group, use, 0, is_narrow ? stride / 4 : 4);
}

}  // namespace interlane::detail::cuda

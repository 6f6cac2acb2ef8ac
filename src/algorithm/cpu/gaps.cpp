#include "algorithm/cpu/gaps.hpp"

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <vector>

#include "algorithm/cpu/gap_kernels.hpp"
#include "algorithm/cpu/numbers.hpp"
#include "convert/plan_state.hpp"

namespace interlane::detail::cpu {
namespace {

// With shorter runs, a sweep is faster.
constexpr std::size_t least_mean_run = 16;

void close_in_columns(const routing& routes, const records& side, gap_list gaps) {
  for (const route& path : routes.routes) {
    std::byte* column = side.tile(path.to.group, 0) + path.to.offset;
    for_each_run(gaps, [&](std::size_t from, std::size_t to, std::size_t count) {
      std::memmove(column + to * path.size, column + from * path.size, count * path.size);
    });
  }
}

std::vector<lane_band> list_bands(const routing& routes, const records& side) {
  std::vector<lane_band> bands;
  for (const route& path : routes.routes) {
    const std::size_t row_bytes = path.size * side.shape->width;
    const lane_band row{side.bases[path.to.group] + path.to.offset,
                        side.shape->groups[path.to.group].tile_stride, path.size, row_bytes,
                        row_bytes};
    lane_band* last = bands.empty() ? nullptr : &bands.back();
    if (last != nullptr && last->start + last->bytes == row.start &&
        last->tile_stride == row.tile_stride && last->leaf_bytes == row.leaf_bytes) {
      last->bytes += row_bytes;
    } else {
      bands.push_back(row);
    }
  }
  return bands;
}

}  // namespace

std::optional<std::size_t> close_gaps(const dynamic_view& all, const number_list& mask) {
  if (mask.count > UINT32_MAX) return std::nullopt;
  const std::size_t marks = count_marks(mask, 0, mask.count);
  if (marks == 0) return mask.count;
  if (marks > mask.count / least_mean_run) return std::nullopt;
  const shared_plan planned = kept_plan(all, all);
  const routing& routes = planned->by_index().routes();
  const records side = view_access::records_of(all);
  const std::size_t width = side.shape->width;
  const auto moves_in_runs = [&](const route& path) {
    return width == 1 ? is_contiguous(routes, path) : path.size * width % least_vector_bytes == 0;
  };
  if (!std::ranges::all_of(routes.routes, moves_in_runs)) return std::nullopt;
  std::vector<std::uint32_t> gaps(marks + 1);
  if (is_bytes(mask)) {
    list_gaps({mask.data, mask.count}, gaps.data());
  } else {
    list_marks(mask, 0, mask.count, true, number_list::of(gaps.data(), marks), 0, marks);
  }
  gaps.back() = static_cast<std::uint32_t>(mask.count);
  width == 1 ? close_in_columns(routes, side, gaps)
             : close_in_tiles(list_bands(routes, side), width, side.first, gaps);
  return mask.count - marks;
}

}  // namespace interlane::detail::cpu

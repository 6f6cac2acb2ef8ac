#include "convert/cuda/changer.hpp"

#include <algorithm>

namespace interlane::detail::cuda {
namespace {

/// Fewer numbers do not repay a second launch.
constexpr std::size_t least_tiled_numbers = std::size_t{1} << 16;
/// Up to here, a route for each element is quicker than a launch for each record.
constexpr std::size_t most_separate_elements = max_pieces;
constexpr std::size_t contiguous_leaves = 2 * moves_at_once;

shared_geometry lane_geometry(const schema& record, std::size_t size, std::size_t width,
                              std::size_t leaves, std::ptrdiff_t stride) {
  geometry shape{.record = record, .rule = std::nullopt, .width = width};
  shape.groups.push_back({.tile_stride = stride});
  for (std::size_t i = 0; i < leaves; ++i)
    shape.runs.push_back({i * size, size, {0, i * width * size}});
  shape.finish();
  return std::make_shared<const geometry>(std::move(shape));
}

}  // namespace

changer::changer(const routing& routes, output kind) {
  if (!routes.changes_values) {
    main_.emplace(routes);
    return;
  }
  std::vector<route> others;
  for (const route& path : routes.routes) {
    if (!path.change.pixels) continue;
    const bool spans_records = pixel_routes::can_span_records(routes, path);
    if (spans_records || path.size / path.change.to_size > most_separate_elements) {
      const pixel_routes inner(routes, path, spans_records);
      pixels_.push_back({inner, spans_records, engine(inner.routes(), kind)});
      continue;
    }
    for (const piece& one : one_by_one({0, 0, path.size, path.change}, 0, path.size)) {
      others.push_back({{path.from.group, path.from.offset + one.from},
                        {path.to.group, path.to.offset + one.to},
                        one.size,
                        {one.change}});
    }
  }
  const routing plain = without_pixels(routes);
  for (const route& path : plain.routes) {
    if (kind == output::dropped && !path.change.is_checked()) continue;
    const bool is_array = std::max(path.size, path.source_size()) > longest_cut_route ||
                          (routes.routes.size() == 1 && is_contiguous(routes, path));
    if (path.change.puts_bits() && kind == output::stored) {
      geometry others_kept = *routes.to;
      for (group_geometry& group : others_kept.groups) group.owned = false;
      bits_.emplace_back(join_routes(
          routes.from, std::make_shared<const geometry>(std::move(others_kept)), {path}));
    } else if (is_array && !path.change.is_none() && !path.change.is_solitary() &&
               path.change.to_size <= sizeof(u64)) {
      add_array(routes, path, kind);
    } else {
      others.push_back(path);
    }
  }
  if (!others.empty())
    main_.emplace(
        join_routes(routes.from, pixels_.empty() ? routes.to : plain.to, std::move(others)), kind);
}

void changer::add_array(const routing& routes, const route& path, output kind) {
  array_route& made = arrays_.emplace_back(array_route{path, is_contiguous(routes, path)});
  const auto part = [&](std::size_t width, std::size_t leaves) {
    const auto side = [&](const geometry& shape, const leaf_place& place, std::size_t size) {
      const std::ptrdiff_t stride = made.is_contiguous
                                        ? static_cast<std::ptrdiff_t>(width * leaves * size)
                                        : shape.groups[place.group].tile_stride;
      return lane_geometry(shape.record, size, width, leaves, stride);
    };
    const shared_geometry from = side(*routes.from, path.from, path.change.from_size);
    const shared_geometry to = side(*routes.to, path.to, path.change.to_size);
    std::vector<route> each;
    each.reserve(leaves);
    for (std::size_t i = 0; i < leaves; ++i) {
      each.push_back({{0, i * width * path.change.from_size},
                      {0, i * width * path.change.to_size},
                      path.change.to_size,
                      path.change});
    }
    return lane_part{width, leaves, engine(join_routes(from, to, std::move(each)), kind)};
  };
  if (made.is_contiguous) {
    made.main = part(slice_records, contiguous_leaves);
    made.rest = part(1, 1);
    return;
  }
  const std::size_t numbers = path.size / path.change.to_size;
  const std::size_t unit = numbers % (4 * moves_at_once) == 0 ? 4 : warp_lanes;
  const std::size_t width = numbers / moves_at_once / unit * unit;
  if (width > 0) made.main = part(width, moves_at_once);
  if (numbers > width * moves_at_once) made.rest = part(numbers - width * moves_at_once, 1);
}

void changer::run(launcher& kernels, const records& from, const records& to, std::size_t count,
                  u32* misfit) const {
  if (main_) main_->run(kernels, from, to, count, misfit);
  for (const auto& [path, is_one, main, rest] : arrays_) {
    const auto run_part = [&, &path = path](const lane_part& part, std::size_t skipped,
                                            std::size_t tiles) {
      std::byte* source =
          from.tile(path.from.group, 0) + path.from.offset + skipped * path.change.from_size;
      std::byte* target =
          to.tile(path.to.group, 0) + path.to.offset + skipped * path.change.to_size;
      const routing& routes = part.mover.routes();
      part.mover.run(kernels, {routes.from.get(), &source, 0}, {routes.to.get(), &target, 0},
                     tiles * part.width, misfit);
    };
    const std::size_t in_main = main ? main->width * main->leaves : 0;
    if (is_one) {
      const std::size_t numbers = count * (path.size / path.change.to_size);
      const std::size_t tiles = numbers < least_tiled_numbers ? 0 : numbers / in_main;
      run_part(*main, 0, tiles);
      run_part(*rest, tiles * in_main, numbers - tiles * in_main);
      continue;
    }
    if (main) run_part(*main, 0, count);
    if (rest) run_part(*rest, in_main, count);
  }
  for (const auto& [inner, spans_records, mover] : pixels_) {
    std::vector<std::byte*> sources(inner.routes().from->groups.size());
    std::vector<std::byte*> targets(inner.routes().to->groups.size());
    const std::size_t together = spans_records ? count : 1;
    for (std::size_t i = 0; i < count; i += together) {
      mover.run(kernels, inner.source(from.from(i), sources), inner.target(to.from(i), targets),
                together * inner.pixels(), misfit);
    }
  }
  for (const engine& one : bits_) one.run(kernels, from, to, count, misfit);
}

}  // namespace interlane::detail::cuda

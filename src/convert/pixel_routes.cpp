#include "convert/pixel_routes.hpp"

#include <utility>

namespace interlane::detail {
namespace {

/// With a `record_stride`, each record's planes are a tile. Otherwise the channels that lie
/// together are a group.
shared_geometry pixel_geometry(const schema& record, const pixel_map& map, std::size_t together,
                               std::size_t size, std::optional<std::ptrdiff_t> record_stride) {
  const bool is_tiled = record_stride && together == 1;
  geometry shape{.record = record, .rule = std::nullopt, .width = is_tiled ? map.pixels : 1};
  shape.groups.resize(
      is_tiled ? 1 : map.channels.size() / together,
      {.tile_stride = is_tiled ? *record_stride : static_cast<std::ptrdiff_t>(together * size)});
  for (std::size_t i = 0; i < map.channels.size(); ++i) {
    shape.runs.push_back({i * size, size,
                          is_tiled ? leaf_place{0, i * map.pixels * size}
                                   : leaf_place{i / together, i % together * size}});
  }
  shape.finish();
  return std::make_shared<const geometry>(std::move(shape));
}

records pixels_in(const records& outer, const leaf_place& place, const geometry& shape,
                  std::size_t pixels, std::vector<std::byte*>& bases) {
  if (outer.bases == nullptr) return {&shape, nullptr, 0};
  for (std::size_t group = 0; group < shape.groups.size(); ++group) {
    bases[group] =
        outer.tile(place.group, 0) + place.offset + group * pixels * shape.groups[0].tile_stride;
  }
  return {&shape, bases.data(), 0};
}

}  // namespace

bool pixel_routes::can_span_records(const routing& outer, const route& path) {
  const pixel_map& map = *path.change.pixels;
  const auto can_span = [&](const geometry& shape, const leaf_place& place, std::size_t size,
                            std::size_t together) {
    return together == 1 || (together == map.channels.size() && in_lanes(shape, place, size));
  };
  return can_span(*outer.from, path.from, path.source_size(), map.from_together) &&
         can_span(*outer.to, path.to, path.size, map.to_together);
}

pixel_routes::pixel_routes(const routing& outer, const route& path, bool spans_records)
    : path_(path) {
  const value_change& change = path.change;
  const pixel_map& map = *change.pixels;
  const auto side = [&](const geometry& shape, const leaf_place& place, std::size_t together,
                        std::size_t size) {
    return pixel_geometry(
        shape.record, map, together, size,
        spans_records ? std::optional(shape.groups[place.group].tile_stride) : std::nullopt);
  };
  std::vector<piece> pieces;
  for (std::size_t i = 0; i < map.channels.size(); ++i) {
    append_piece(pieces, {map.channels[i].from * change.from_size, i * change.to_size,
                          change.to_size, change.of_channel(i)});
  }
  routes_ = find_routes(side(*outer.from, path.from, map.from_together, change.from_size),
                        side(*outer.to, path.to, map.to_together, change.to_size), pieces);
}

records pixel_routes::source(const records& outer, std::vector<std::byte*>& bases) const {
  return pixels_in(outer, path_.from, *routes_.from, pixels(), bases);
}

records pixel_routes::target(const records& outer, std::vector<std::byte*>& bases) const {
  return pixels_in(outer, path_.to, *routes_.to, pixels(), bases);
}

routing without_pixels(const routing& routes) {
  if (!routes.has_pixels) return routes;
  geometry target = *routes.to;
  std::vector<route> others;
  for (const route& path : routes.routes) {
    if (path.change.pixels) {
      target.groups[path.to.group].owned = false;
    } else {
      others.push_back(path);
    }
  }
  return join_routes(routes.from, std::make_shared<const geometry>(std::move(target)),
                     std::move(others));
}

}  // namespace interlane::detail

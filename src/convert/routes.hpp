#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "interlane/convert/convert.hpp"
#include "layout/geometry.hpp"
#include "record/matching.hpp"

namespace interlane::detail {

/// `size` bytes of every record that travel together: a leaf, or leaves that are neighbours on both
/// sides.
struct route {
  leaf_place from;
  leaf_place to;
  std::size_t size;
  value_change change = {};
};

/// What a conversion does, whichever processor does it.
struct routing {
  shared_geometry from;
  shared_geometry to;
  std::vector<route> routes;     ///< In the order of their places in the destination.
  std::size_t record_bytes = 0;  ///< The sum of their sizes.
  /// The engines only move bytes. Routes with a change go through a chunk (staging.hpp).
  bool changes_values = false;
};

/// Sorts the routes, and joins those that are neighbours on both sides.
routing join_routes(shared_geometry from, shared_geometry to, std::vector<route> routes);

routing find_routes(shared_geometry from, shared_geometry to, std::span<const piece> pieces);

/// Matches the fields by name.
routing find_routes(shared_geometry from, shared_geometry to);

/// Whether a route's values lie side by side from record to record, as in a column or the lanes of
/// a tile, rather than a whole record apart.
inline bool in_lanes(const geometry& shape, const leaf_place& place, std::size_t size) {
  return shape.width > 1 ||
         shape.groups[place.group].tile_stride == static_cast<std::ptrdiff_t>(size);
}

/// Whether the routes are so long, as those of images are, that a copy of each for each record is
/// all that a CPU needs.
inline bool has_long_routes(const routing& routes) {
  constexpr std::size_t long_route_bytes = std::size_t{16} << 10;
  return routes.record_bytes >= routes.routes.size() * long_route_bytes;
}

/// Whether a route's values are one run of bytes on both sides.
inline bool is_contiguous(const routing& routes, const route& path) {
  return routes.from->width == 1 && routes.to->width == 1 &&
         in_lanes(*routes.from, path.from, path.size) && in_lanes(*routes.to, path.to, path.size);
}

}  // namespace interlane::detail

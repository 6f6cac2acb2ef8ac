#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "interlane/convert/convert.hpp"
#include "layout/geometry.hpp"
#include "record/matching.hpp"

namespace interlane::detail {

struct route_change : value_change {
  leaf_place mask = {};  ///< If it has nulls, where the source has their bools.
};

/// `size` bytes of every record that travel together: a leaf, or leaves that are neighbours on both
/// sides.
struct route {
  leaf_place from;
  leaf_place to;
  std::size_t size;  ///< In the destination.
  route_change change = {};

  std::size_t source_size() const { return change.source_bytes(size); }
};

/// What a conversion does, whichever processor does it.
struct routing {
  shared_geometry from;
  shared_geometry to;
  std::vector<route> routes;     ///< In the order of their places in the destination.
  std::size_t record_bytes = 0;  ///< The sum of their sizes.
  std::size_t source_bytes = 0;  ///< And of their sizes in the source.
  // Each of these is true if it is of any route's change.
  bool changes_values = false;
  bool is_checked = false;
  bool has_nulls = false;
  bool puts_bits = false;
  bool has_pixels = false;
};

/// Where there are no tiles, joins `next` to the last route if it continues that on both sides.
void append_route(std::vector<route>& routes, const route& next, bool untiled);

/// Sorts the routes, and joins those that are neighbours on both sides.
routing join_routes(shared_geometry from, shared_geometry to, std::vector<route> routes);

/// A piece with pixels stays one route if it is one run on both sides.
routing find_routes(shared_geometry from, shared_geometry to, std::span<const piece> pieces);

/// Each run to the same place in other memory. The geometry's record need not describe them.
routing copying_routes(const shared_geometry& shape);

/// Matches the fields by name.
routing find_routes(shared_geometry from, shared_geometry to);

/// Between the memory of two views that may change values, whose records `pieces` pair.
routing find_routes(const dynamic_view& from, const dynamic_view& to, std::vector<piece> pieces);
/// The same by name.
routing find_routes(const dynamic_view& from, const dynamic_view& to);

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
         in_lanes(*routes.to, path.to, path.size) &&
         (path.change.is_constant() || in_lanes(*routes.from, path.from, path.source_size()));
}

}  // namespace interlane::detail

#include "convert/staging.hpp"

#include <algorithm>

namespace interlane::detail {

leaf_place column_maker::add(std::size_t size) {
  const leaf_place column{shape_.groups.size(), 0};
  const std::size_t offset =
      shape_.runs.empty() ? 0 : shape_.runs.back().offset + shape_.runs.back().size;
  shape_.groups.push_back({.tile_stride = static_cast<std::ptrdiff_t>(size)});
  shape_.runs.push_back({offset, size, column});
  return column;
}

shared_geometry column_maker::finish() && {
  shape_.finish();
  return std::make_shared<const geometry>(std::move(shape_));
}

bool is_changed_on_the_way_in(const route& path, changes_at where) {
  if (path.change.puts_bits()) return false;
  switch (where) {
    case changes_at::in: return true;
    case changes_at::out: return false;
    case changes_at::upload: return path.change.has_nulls || path.size < path.source_size();
    default: return path.size <= path.source_size();
  }
}

staging::staging(const routing& routes, changes_at where) {
  column_maker columns(routes.to->record);
  std::vector<route> inward;
  const auto carry = [&](const leaf_place& from, std::size_t size, const route_change& change) {
    return inward.emplace_back(route{from, columns.add(size), size, change}).to;
  };
  for (const route& path : routes.routes) {
    route& next = staged.emplace_back(path);
    if (is_changed_on_the_way_in(path, where)) {
      next.from = carry(path.from, path.size, std::exchange(next.change, {}));
    } else if (!path.change.is_constant()) {
      next.from = carry(path.from, path.source_size(), {});
      if (path.change.has_nulls) next.change.mask = carry(path.change.mask, 1, {});
    }
  }
  // Constants need no column, but a chunk needs one.
  if (inward.empty()) carry({0, routes.from->groups[0].begin}, 1, {});
  chunk = std::move(columns).finish();
  in = join_routes(routes.from, chunk, std::move(inward));
  out = join_routes(chunk, routes.to, staged);
}

}  // namespace interlane::detail

#include "convert/routes.hpp"

#include <algorithm>

namespace interlane::detail {
namespace {

bool are_neighbours(const leaf_place& first, std::size_t size, const leaf_place& second) {
  return first.group == second.group && first.offset + size == second.offset;
}

}  // namespace

routing join_routes(shared_geometry from, shared_geometry to, std::vector<route> routes) {
  if (!std::ranges::is_sorted(routes, {}, &route::to)) std::ranges::sort(routes, {}, &route::to);
  const bool untiled = from->width == 1 && to->width == 1;
  routing result{std::move(from), std::move(to), {}};
  result.routes.reserve(routes.size());
  for (const route& next : routes) {
    result.record_bytes += next.size;
    result.changes_values |= !next.change.is_none();
    route* last = result.routes.empty() ? nullptr : &result.routes.back();
    if (untiled && last && last->change == next.change &&
        are_neighbours(last->from, last->size, next.from) &&
        are_neighbours(last->to, last->size, next.to)) {
      last->size += next.size;
    } else {
      result.routes.push_back(next);
    }
  }
  return result;
}

routing find_routes(shared_geometry from, shared_geometry to, std::span<const piece> pieces) {
  std::vector<route> routes;
  routes.reserve(std::max(from->runs.size(), to->runs.size()));
  for (const piece& bytes : pieces) {
    to->for_each_run(bytes.to, bytes.size, [&](const leaf_run& target) {
      const std::size_t start = bytes.from + target.offset - bytes.to;
      from->for_each_run(start, target.size, [&](const leaf_run& source) {
        routes.push_back({source.place, target.place_of(target.offset + source.offset - start),
                          source.size, bytes.change});
      });
    });
  }
  return join_routes(std::move(from), std::move(to), std::move(routes));
}

routing find_routes(shared_geometry from, shared_geometry to) {
  const matching by_name = match_records(from->record, to->record);
  return find_routes(std::move(from), std::move(to), by_name.pieces);
}

}  // namespace interlane::detail

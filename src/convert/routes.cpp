#include "convert/routes.hpp"

#include <algorithm>

#include "base/fail.hpp"
#include "view/storage.hpp"

namespace interlane::detail {
namespace {

bool are_neighbours(const leaf_place& first, std::size_t size, const leaf_place& second) {
  return first.group == second.group && first.offset + size == second.offset;
}

bool is_one_run(const geometry& shape, std::size_t offset, std::size_t size) {
  const leaf_run& first = shape.runs_from(offset)[0];
  return first.offset + first.size >= offset + size;
}

}  // namespace

void append_route(std::vector<route>& routes, const route& next, bool untiled) {
  route* last = routes.empty() ? nullptr : &routes.back();
  if (untiled && last && are_neighbours(last->to, last->size, next.to) &&
      are_neighbours(last->from, last->source_size(), next.from) && last->change == next.change &&
      next.change.can_join()) {
    last->size += next.size;
  } else {
    routes.push_back(next);
  }
}

routing join_routes(shared_geometry from, shared_geometry to, std::vector<route> routes) {
  if (!std::ranges::is_sorted(routes, {}, &route::to)) std::ranges::sort(routes, {}, &route::to);
  const bool untiled = from->width == 1 && to->width == 1;
  routing result{std::move(from), std::move(to), {}};
  result.routes.reserve(routes.size());
  for (const route& next : routes) {
    result.record_bytes += next.size;
    result.source_bytes += next.source_size();
    append_route(result.routes, next, untiled);
    if (next.change.is_none()) continue;
    result.changes_values = true;
    result.is_checked |= next.change.is_checked();
    result.has_nulls |= next.change.has_nulls;
    result.has_pixels |= static_cast<bool>(next.change.pixels);
    result.puts_bits |= next.change.puts_bits();
  }
  return result;
}

routing find_routes(shared_geometry from, shared_geometry to, std::span<const piece> pieces) {
  std::vector<route> routes;
  routes.reserve(std::max(from->runs.size(), to->runs.size()));
  const auto add = [&](const piece& bytes) {
    const route_change change{bytes.change,
                              bytes.change.has_nulls ? from->place_at(bytes.mask) : leaf_place{}};
    to->for_each_run(bytes.to, bytes.size, [&](const leaf_run& target) {
      if (change.is_constant()) return routes.push_back({{}, target.place, target.size, change});
      const std::size_t start = bytes.from + change.source_bytes(target.offset - bytes.to);
      from->for_each_run(start, change.source_bytes(target.size), [&](const leaf_run& source) {
        const std::size_t offset = target.offset + change.result_bytes(source.offset - start);
        routes.push_back(
            {source.place, target.place_of(offset), change.result_bytes(source.size), change});
      });
    });
  };
  for (const piece& bytes : pieces) {
    if (!bytes.change.pixels || (is_one_run(*from, bytes.from, bytes.source_size()) &&
                                 is_one_run(*to, bytes.to, bytes.size))) {
      add(bytes);
    } else {
      std::ranges::for_each(one_by_one(bytes, bytes.to, bytes.to + bytes.size), add);
    }
  }
  return join_routes(std::move(from), std::move(to), std::move(routes));
}

routing find_routes(const dynamic_view& from, const dynamic_view& to, std::vector<piece> pieces) {
  if (const auto& source = view_access::shown(from))
    pieces = chain_pieces(source->pieces, pieces, source->record);
  if (const auto& target = view_access::shown(to)) {
    std::ranges::stable_sort(pieces, {}, &piece::to);
    pieces = chain_pieces(pieces, undo_pieces(target->pieces, target->record), target->record);
    if (pieces.empty()) fail("the destination has none of the selection's fields to write");
  }
  routing found =
      find_routes(view_access::stored_shape(from), view_access::stored_shape(to), pieces);
  if (found.has_nulls && from.device() != device::cpu)
    fail("nulls are filled on the host, but these records are on the GPU");
  return found;
}

routing find_routes(const dynamic_view& from, const dynamic_view& to) {
  return find_routes(from, to, match_records(from.schema(), to.schema()).pieces);
}

routing copying_routes(const shared_geometry& shape) {
  std::vector<route> routes;
  routes.reserve(shape->runs.size());
  for (const leaf_run& run : shape->runs) routes.push_back({run.place, run.place, run.size});
  return join_routes(shape, shape, std::move(routes));
}

routing find_routes(shared_geometry from, shared_geometry to) {
  const matching by_name = match_records(from->record, to->record);
  return find_routes(std::move(from), std::move(to), by_name.pieces);
}

}  // namespace interlane::detail
